/* Node Feature Discovery's labels, as far as GPU nodes go by them. */
#pragma once

#define NFD_PREFIX "feature.node.kubernetes.io/"
#define NFD_GPU_LABEL NFD_PREFIX "pci-10de.present"
#define NFD_3D_GPU_LABEL NFD_PREFIX "pci-0302_10de.present"
#define NFD_VGA_GPU_LABEL NFD_PREFIX "pci-0300_10de.present"
#define NFD_OS_LABEL NFD_PREFIX "system-os_release.ID"
#define NFD_OS_VERSION_LABEL NFD_PREFIX "system-os_release.VERSION_ID"
#define NFD_KERNEL_LABEL NFD_PREFIX "kernel-version.full"

#define DETECTED_LABEL "allot.dev/detected" /* They come from `allot detector`. */

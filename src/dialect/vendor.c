#include "dialect/vendor.h"

#include "base/text.h"

const struct vendor nvidia = {
    .word = "NVIDIA",
    .count = "nvidia.com/gpu",
    .memory = "nvidia.com/gpumem",
    .memory_percent = "nvidia.com/gpumem-percentage",
    .cores = "nvidia.com/gpucores",
    .priority = "nvidia.com/priority",
    .memory_quota = "limits.nvidia.com/gpumem",
    .cores_quota = "limits.nvidia.com/gpucores",
    .inventory = "hami.io/node-nvidia-register",
    .links = "hami.io/node-nvidia-score",
    .use_types = "nvidia.com/use-gputype",
    .avoid_types = "nvidia.com/nouse-gputype",
    .use_ids = "nvidia.com/use-gpuuuid",
    .avoid_ids = "nvidia.com/nouse-gpuuuid",
    .numa_bind = "nvidia.com/numa-bind",
    .modes = "nvidia.com/vgpu-mode",
    .record = "hami.io/vgpu-devices-allocated",
    .record_for_plugin = "hami.io/vgpu-devices-to-allocate",
};

bool vendor_describes_slice(const struct vendor *vendor, const char *resource)
{
    return text_equal(resource, vendor->memory) || text_equal(resource, vendor->memory_percent) ||
           text_equal(resource, vendor->cores) || text_equal(resource, vendor->priority);
}

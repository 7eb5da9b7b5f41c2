# What a ClusterPolicy means by a field that it leaves out. A field that nothing reads is named in
# the status unless it has its value from here.
defaults:
  operator: {runtimeClass: nvidia, defaultRuntime: containerd, use_ocp_driver_toolkit: false}
  daemonsets:
    priorityClassName: system-node-critical
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    updateStrategy: RollingUpdate
    rollingUpdate: {maxUnavailable: "1"}
  hostPaths: {rootFS: /, driverInstallDir: /run/nvidia/driver, kubeletRootDir: /var/lib/kubelet}
  cdi: {default: false, nriPluginEnabled: false}
  mig: {strategy: single}
  psp: {enabled: false}
  kataManager: {enabled: false}
  sandboxWorkloads: {defaultWorkload: container, mode: kubevirt}

  validator: &validator
    <<: &nvidia {repository: nvcr.io/nvidia, imagePullPolicy: IfNotPresent}
    image: gpu-operator
    version: v26.7.0
  nodeStatusExporter: *validator
  driver:
    <<: *nvidia
    enabled: true
    image: driver
    version: 595.91.07
    kernelModuleType: auto
    rdma: {useHostMofed: false}
    licensingConfig: {nlsEnabled: true}
    startupProbe:
      {initialDelaySeconds: 60, periodSeconds: 10, timeoutSeconds: 60, failureThreshold: 120}
    manager: &driverManager
      <<: &cloudNative {repository: nvcr.io/nvidia/cloud-native, imagePullPolicy: IfNotPresent}
      image: k8s-driver-manager
      version: v0.12.0
  gds: {<<: *cloudNative, image: nvidia-fs, version: 2.29.4}
  gdrcopy: {<<: *cloudNative, image: gdrdrv, version: v2.6}
  toolkit:
    <<: &k8s {repository: nvcr.io/nvidia/k8s, imagePullPolicy: IfNotPresent}
    enabled: true
    image: container-toolkit
    version: v1.20.0
    installDir: /usr/local/nvidia
  gfd: &plugin {<<: *nvidia, enabled: true, image: k8s-device-plugin, version: v0.20.0}
  devicePlugin: {<<: *plugin, mps: {root: /run/nvidia/mps}}
  dcgm: {<<: *cloudNative, image: dcgm, version: 4.6.0-1-ubuntu24.04}
  dcgmExporter:
    <<: *k8s
    enabled: true
    image: dcgm-exporter
    version: 4.6.0-4.8.3-distroless
    hpcJobMapping: {directory: /var/lib/dcgm-exporter/job-mapping}
    serviceMonitor: {enabled: false, interval: 15s}
  migManager: {<<: *cloudNative, enabled: true, image: k8s-mig-manager, version: v0.15.0}

  vgpuManager: {image: vgpu-manager, imagePullPolicy: IfNotPresent, driverManager: *driverManager}
  vgpuDeviceManager:
    <<: *cloudNative
    enabled: true
    image: vgpu-device-manager
    version: v0.5.0
    config: {name: default-vgpu-devices-config, default: default}
  vfioManager: {<<: *driverManager, enabled: true, driverManager: *driverManager}
  sandboxDevicePlugin:
    {<<: *nvidia, enabled: true, image: kubevirt-gpu-device-plugin, version: v1.6.0}
  kataSandboxDevicePlugin:
    {<<: *cloudNative, enabled: true, image: nvidia-sandbox-device-plugin, version: v0.0.5}
  ccManager: {<<: *cloudNative, image: k8s-cc-manager, version: v0.4.3}

# For a block that names no image, the operator's own environment comes before the defaults.
imageVariables:
  validator: VALIDATOR_IMAGE
  nodeStatusExporter: VALIDATOR_IMAGE
  driver: DRIVER_IMAGE
  driver.manager: DRIVER_MANAGER_IMAGE
  gds: GDS_IMAGE
  gdrcopy: GDRCOPY_IMAGE
  toolkit: CONTAINER_TOOLKIT_IMAGE
  gfd: GFD_IMAGE
  dcgm: DCGM_IMAGE
  dcgmExporter: DCGM_EXPORTER_IMAGE
  migManager: MIG_MANAGER_IMAGE
  vgpuManager: VGPU_MANAGER_IMAGE
  vgpuManager.driverManager: DRIVER_MANAGER_IMAGE
  vgpuDeviceManager: VGPU_DEVICE_MANAGER_IMAGE
  vfioManager: VFIO_MANAGER_IMAGE
  vfioManager.driverManager: DRIVER_MANAGER_IMAGE
  sandboxDevicePlugin: SANDBOX_DEVICE_PLUGIN_IMAGE
  kataSandboxDevicePlugin: KATA_SANDBOX_DEVICE_PLUGIN_IMAGE
  ccManager: CC_MANAGER_IMAGE

parts:
  # These are filled only so that what they name counts as read.
  heededOfUpgrades:
    - ${driver.upgradePolicy.autoUpgrade}
    - ${driver.upgradePolicy.maxParallelUpgrades}
    - ${driver.upgradePolicy.maxUnavailable}
    - ${driver.upgradePolicy.waitForCompletion.podSelector}
    - ${driver.upgradePolicy.waitForCompletion.timeoutSeconds}
    - ${driver.upgradePolicy.podDeletion.force}
    - ${driver.upgradePolicy.podDeletion.timeoutSeconds}
    - ${driver.upgradePolicy.podDeletion.deleteEmptyDir}
    - ${driver.upgradePolicy.drain.enable}
    - ${driver.upgradePolicy.drain.force}
    - ${driver.upgradePolicy.drain.podSelector}
    - ${driver.upgradePolicy.drain.timeoutSeconds}
    - ${driver.upgradePolicy.drain.deleteEmptyDir}
  heededOfSidecars:
    - {unless: gds.enabled, value: "${gds}"}
    - {unless: gdrcopy.enabled, value: "${gdrcopy}"}
  heededOfClaim:
    - ${part.heededOfUpgrades}
    - ${part.heededOfSidecars}
    - ["${driver.default}", "${driver.driverType}", "${driver.nodeSelector}"]
    - ${driver.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution}
    - ["${vgpuManager.default}", "${vgpuManager.driverType}", "${vgpuManager.nodeSelector}"]
    - ${vgpuManager.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution}
  heededOfPolicy:
    - ${part.heededOfUpgrades}
    - ${part.heededOfSidecars}
    - ["${sandboxWorkloads.defaultWorkload}", "${sandboxWorkloads.mode}"]
    - ["${migManager.config.default}", "${operator.defaultRuntime}"]
    # It is no news that the fields of what is switched off have no effect.
    - {unless: part.ownsDriver, value: ["${driver}", "${gds}", "${gdrcopy}"]}
    - {unless: toolkit.enabled, value: "${toolkit}"}
    - {unless: part.wantsCdi, value: "${cdi}"}
    - {unless: devicePlugin.enabled, value: "${devicePlugin}"}
    - {unless: gfd.enabled, value: "${gfd}"}
    - {unless: dcgm.enabled, value: "${dcgm}"}
    - {unless: dcgmExporter.enabled, value: "${dcgmExporter}"}
    - {unless: dcgmExporter.serviceMonitor.enabled|peek, value: "${dcgmExporter.serviceMonitor}"}
    - {unless: migManager.enabled, value: "${migManager}"}
    - {unless: nodeStatusExporter.enabled, value: "${nodeStatusExporter}"}
    - {unless: part.ownsVgpuManager, value: "${vgpuManager}"}
    - {unless: part.hasVgpuDevices, value: "${vgpuDeviceManager}"}
    - {unless: part.hasVfio, value: "${vfioManager}"}
    - {unless: part.hasSandboxPlugin, value: "${sandboxDevicePlugin}"}
    - {unless: part.hasKataPlugin, value: "${kataSandboxDevicePlugin}"}
    - {unless: part.hasConfidential, value: "${ccManager}"}
    - {unless: kataManager.enabled|peek, value: "${kataManager}"}
    - {unless: operator.metrics.serviceMonitor.enabled|peek, value: "${operator.metrics}"}

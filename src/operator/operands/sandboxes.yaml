# The operands of nodes whose cards go to virtual machines, whole or as vGPUs. An NVIDIADriver for a
# vgpu-host-manager stands in `vgpuManager`.
parts:
  ownsVgpuManager:
    when: [sandboxWorkloads.enabled, vgpuManager.enabled]
    unless: driver.useNvidiaDriverCRD
    value: true
  hasVgpuPools: {first: ["${claim}", "${part.ownsVgpuManager}"]}
  hasVgpuDevices: {when: [sandboxWorkloads.enabled, vgpuDeviceManager.enabled], value: true}
  hasVfio: {when: [sandboxWorkloads.enabled, vfioManager.enabled], value: true}

  # NVIDIA's chart enables all three, and leaves it to the mode to say which of them run.
  usesKata: {when: [sandboxWorkloads.enabled, sandboxWorkloads.mode == kata], value: true}
  hasSandboxPlugin:
    {when: [sandboxWorkloads.enabled, sandboxDevicePlugin.enabled], unless: part.usesKata, value: true}
  hasKataPlugin: {when: [part.usesKata, kataSandboxDevicePlugin.enabled], value: true}
  hasConfidential: {when: [part.usesKata, ccManager.enabled], value: true}

  sandboxVariables:
    - ["${part.ownNode}", "${part.otherRoot}"]
    - {WITH_WAIT: true, DEFAULT_GPU_WORKLOAD_CONFIG: "${sandboxWorkloads.defaultWorkload}"}
  awaitDevices:
    name: device-validation
    from: validator
    command:
      - sh
      - -c
      - |
        cd /run/nvidia/validations
        until grep -qs vm-passthrough workload-type && [ -e vfio-pci-ready ] ||
          { grep -qs vm-vgpu workload-type && [ -e vgpu-devices-ready ]; }; do sleep 2; done
    env: ["${part.noCards}"]
    mounts: ["${part.readyFiles}"]
  sandboxPluginRules: ["${part.runPods}", "${part.publishFeatures}"]
  lookUpNodeAndPods: {apiGroups: [""], resources: [nodes, pods], verbs: [get]}
  sandboxPluginVariables:
    - ${part.ownNode}
    - POD_NAMESPACE: {field: metadata.namespace}
      POD_SERVICE_ACCOUNT: {field: spec.serviceAccountName}

operands:
  vgpu-manager-account:
    when: sandboxWorkloads.enabled
    account: nvidia-vgpu-manager
    global: ${part.managerRules}

  vgpu-manager:
    when: part.hasVgpuPools
    pools: vm-vgpu
    name: nvidia-vgpu-manager-daemonset-${pool.name}
    selector: {app: nvidia-vgpu-manager-daemonset, allot.dev/pool: "${pool.id}"}
    labels: {over: "${vgpuManager.labels}", app.kubernetes.io/component: nvidia-vgpu-host-manager}
    annotations: ${vgpuManager.annotations}
    deploy: vgpu-manager
    nodes: ${pool.selector}
    account: nvidia-vgpu-manager
    borrows: true
    pod:
      hostPID: true
      hostIPC: true
      hostNetwork: ${vgpuManager.hostNetwork}
      tolerations: ["${part.tolerations}", "${vgpuManager.tolerations}"]
      priorityClassName: ${vgpuManager.priorityClassName}
      terminationGracePeriodSeconds: 120
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector: {matchLabels: {app: nvidia-vgpu-manager-daemonset}}
              topologyKey: kubernetes.io/hostname
      initContainers:
        - over: ${part.manager}
          from: vgpuManager.driverManager
          env: ["${part.managerVariables}", "${vgpuManager.driverManager.env}"]
          mounts: ${part.managerMounts}
      containers:
        - name: nvidia-vgpu-manager-ctr
          from: vgpuManager
          image: ${vgpuManager|poolImage}
          command: [nvidia-driver]
          args: {first: ["${vgpuManager.args}", [init]]}
          env: ["${vgpuManager.env}"]
          mounts:
            - ["${part.sharedRun}", "${part.hostLogs}", "${part.firmwareMounts}"]
            - [{host: /dev/vfio}, {host: /sys/fs/cgroup}]
            - when: vgpuManager.kernelModuleConfig.name
              filesOf: ${vgpuManager.kernelModuleConfig.name}
              at: /drivers

  vgpu-device-manager:
    when: part.hasVgpuDevices
    name: nvidia-vgpu-device-manager
    deploy: vgpu-device-manager
    account: nvidia-vgpu-device-manager
    local: ["${part.readPods}"]
    global: ["${part.labelNodes}"]
    pod:
      hostNetwork: ${vgpuDeviceManager.hostNetwork}
      initContainers:
        - name: vgpu-manager-validation
          from: validator
          command: [sh, -c, "until ls /run/nvidia/validations/*vgpu-manager-ready; do sleep 2; done"]
          mounts: ["${part.readyFiles}"]
      containers:
        - name: nvidia-vgpu-device-manager
          from: vgpuDeviceManager
          args: ${vgpuDeviceManager.args}
          env:
            - NAMESPACE: {field: metadata.namespace}
              CONFIG_FILE: /vgpu-config/config.yaml
              DEFAULT_VGPU_CONFIG: ${vgpuDeviceManager.config.default}
            - ["${part.ownNode}", "${part.otherRoot}", "${vgpuDeviceManager.env}"]
          mounts:
            - {volume: {configMap: {name: "${vgpuDeviceManager.config.name}"}}, at: /vgpu-config}
            - ["${part.writableHostRoot}", "${part.driverRoot}", {host: /sys}]

  sandbox-validator:
    when: sandboxWorkloads.enabled
    name: nvidia-sandbox-validator
    selector: {app: nvidia-sandbox-validator, app.kubernetes.io/part-of: gpu-operator}
    deploy: sandbox-validator
    account: nvidia-sandbox-validator
    global: ["${part.readNodes}"]
    pod:
      hostNetwork: ${validator.hostNetwork}
      initContainers:
        - when: part.hasConfidential
          over: ${part.validation}
          name: cc-manager-validation
          env: [{COMPONENT: cc-manager}, "${part.sandboxVariables}"]
          mounts: &readyFiles ["${part.writableReadyFiles}"]
        - over: ${part.validation}
          name: vfio-pci-validation
          env: [{COMPONENT: vfio-pci}, "${part.sandboxVariables}", "${validator.vfioPCI.env}"]
          mounts: [*readyFiles, "${part.hostRoot}"]
        - over: ${part.validation}
          name: vgpu-manager-validation
          env: [{COMPONENT: vgpu-manager}, "${part.sandboxVariables}", "${validator.vgpuManager.env}"]
          mounts: [*readyFiles, "${part.hostRoot}", "${part.installedDriver}"]
        - over: ${part.validation}
          name: vgpu-devices-validation
          env: [{COMPONENT: vgpu-devices}, "${part.sandboxVariables}", "${validator.vgpuDevices.env}"]
          mounts: *readyFiles
      containers:
        - name: nvidia-sandbox-validator
          from: validator
          command: ${part.idle}
          env: ["${validator.env}"]
          mounts: *readyFiles
          lifecycle: {preStop: {exec: {command: [sh, -c, rm -f /run/nvidia/validations/*]}}}

  vfio-manager:
    when: part.hasVfio
    name: nvidia-vfio-manager
    selector: {name: nvidia-vfio-manager}
    deploy: vfio-manager
    account: nvidia-vfio-manager
    global: ${part.managerRules}
    pod:
      hostNetwork: ${vfioManager.hostNetwork}
      initContainers:
        - over: ${part.manager}
          from: vfioManager.driverManager
          env: ["${part.managerVariables}", "${vfioManager.driverManager.env}"]
          mounts: ${part.managerMounts}
      containers:
        - name: nvidia-vfio-manager
          from: vfioManager
          command: [sh, -c, 'vfio-manage bind --all && exec "$0" "$@"', "${part.idle}"]
          env: [{HOST_ROOT: /host}, "${vfioManager.env}"]
          mounts: ["${part.writableHostRoot}", {host: /sys}, {host: /lib/modules, readOnly: true}]
          lifecycle: {preStop: {exec: {command: [vfio-manage, unbind, --all]}}}

  sandbox-device-plugin:
    when: part.hasSandboxPlugin
    name: nvidia-sandbox-device-plugin-daemonset
    deploy: sandbox-device-plugin
    account: nvidia-sandbox-device-plugin
    local: ${part.sandboxPluginRules}
    global: ["${part.lookUpNodeAndPods}"]
    pod:
      hostNetwork: ${sandboxDevicePlugin.hostNetwork}
      initContainers: ["${part.awaitDevices}"]
      containers:
        - name: nvidia-sandbox-device-plugin-ctr
          from: sandboxDevicePlugin
          args: ${sandboxDevicePlugin.args}
          env: ["${part.sandboxPluginVariables}", "${sandboxDevicePlugin.env}"]
          mounts: ["${part.pluginSockets}", "${part.cdiSpecs}", {host: /dev/vfio}]

  kata-sandbox-device-plugin:
    when: part.hasKataPlugin
    name: nvidia-kata-sandbox-device-plugin-daemonset
    deploy: kata-sandbox-device-plugin
    account: nvidia-kata-sandbox-device-plugin
    local: ${part.sandboxPluginRules}
    global: ["${part.lookUpNodeAndPods}"]
    pod:
      hostNetwork: ${kataSandboxDevicePlugin.hostNetwork}
      initContainers: ["${part.awaitDevices}"]
      containers:
        - name: nvidia-kata-sandbox-device-plugin-ctr
          from: kataSandboxDevicePlugin
          args: ${kataSandboxDevicePlugin.args}
          env: ["${part.sandboxPluginVariables}", "${kataSandboxDevicePlugin.env}"]
          mounts: ["${part.pluginSockets}", "${part.cdiSpecs}"]

  cc-manager:
    when: part.hasConfidential
    name: nvidia-cc-manager
    selector: {name: nvidia-cc-manager}
    deploy: cc-manager
    account: nvidia-cc-manager
    local: ["${part.readPods}"]
    global: ["${part.labelNodes}"]
    pod:
      hostNetwork: ${ccManager.hostNetwork}
      containers:
        - name: nvidia-cc-manager
          from: ccManager
          args: ${ccManager.args}
          env:
            - ["${part.ownNode}", "${part.noCards}", {DEFAULT_CC_MODE: "${ccManager.defaultMode}"}]
            - ${ccManager.env}
          mounts: [{host: /sys}, {host: /run/nvidia, make: true}]
          lifecycle:
            preStop: {exec: {command: [rm, -f, /run/nvidia/validations/.cc-manager-ctr-ready]}}

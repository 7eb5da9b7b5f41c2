# The driver. An NVIDIADriver is filled in from here too: `claim` is its name, and it stands in
# `driver`, where some of its fields have other names.
parts:
  ownsDriver: {when: driver.enabled, unless: driver.useNvidiaDriverCRD, value: true}
  hasDriverPools: {first: ["${claim}", "${part.ownsDriver}"]}

  managerRules:
    - ${part.labelNodes}
    - ${part.readPods}
    - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
    - {apiGroups: [apps], resources: [daemonsets], verbs: [get]}
    - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list]}

  # It unloads what is there, and holds the driver off a host that has its own.
  manager: {name: k8s-driver-manager, command: [driver-manager], args: [uninstall_driver]}
  managerVariables:
    - ["${part.ownNode}", "${part.ownNamespace}", "${part.noCards}", "${part.otherRoot}"]
    - {ENABLE_GPU_POD_EVICTION: false, ENABLE_AUTO_DRAIN: false}
  managerMounts: ["${part.sharedRun}", "${part.hostRoot}", {host: /sys}]
  firmwareMounts:
    - {host: /etc/os-release, at: /host-etc/os-release, readOnly: true}
    - {host: /sys/module/firmware_class/parameters/path}
    - {host: /run/nvidia/driver/lib/firmware, at: /lib/firmware, make: true}

  rdmaVariables:
    when: driver.rdma.enabled
    GPU_DIRECT_RDMA_ENABLED: true
    USE_HOST_MOFED: {when: driver.rdma.useHostMofed, value: true}
  networkDrivers: {host: /run/mellanox/drivers, make: true, mountPropagation: HostToContainer}
  moduleSettings:
    when: driver.kernelModuleConfig.name
    filesOf: ${driver.kernelModuleConfig.name}
    at: /drivers
  secretVariables: {when: driver.secretEnv, value: [{secretRef: {name: "${driver.secretEnv}"}}]}

  # Where a build gets its packages, and whom it trusts.
  usesApt: {first: [{when: pool.os == ubuntu, value: true}, {when: pool.os == debian, value: true}]}
  usesZypper:
    first: [{when: pool.os == sles, value: true}, {when: pool.os == sl-micro, value: true}]
  repositories: {first: ["${driver.repoConfig.configMapName}", "${driver.repoConfig.name}"]}
  buildMounts:
    unless: driver.usePrecompiled
    value:
      - when: part.repositories
        filesOf: ${part.repositories}
        at:
          first:
            - {when: part.usesApt, value: /etc/apt/sources.list.d}
            - {when: part.usesZypper, value: /etc/zypp/repos.d}
            - /etc/yum.repos.d
      - when: driver.certConfig.name
        filesOf: ${driver.certConfig.name}
        at:
          first:
            - {when: part.usesApt, value: /usr/local/share/ca-certificates}
            - {when: part.usesZypper, value: /etc/pki/trust/anchors}
            - /etc/pki/ca-trust/extracted/pem
      # The host's subscription. CRI-O mounts Red Hat's by itself. A file has a type, as a runtime
      # would put a folder on the host in the place of one that is missing.
      - when: pool.os == rhel
        unless: [part.repositories, part.runtime == crio]
        value:
          - {host: /etc/pki/entitlement, at: /run/secrets/etc-pki-entitlement, readOnly: true}
          - volume: {hostPath: {path: /etc/yum.repos.d/redhat.repo, type: File}}
            at: /run/secrets/redhat.repo
            readOnly: true
          - {host: /etc/rhsm, at: /run/secrets/rhsm, readOnly: true}
      - when: part.usesZypper
        value:
          - {host: /etc/zypp/credentials.d, readOnly: true}
          - volume: {hostPath: {path: /etc/SUSEConnect, type: FileOrCreate}}
            at: /etc/SUSEConnect
            readOnly: true

  # For a guest with a vGPU.
  licence:
    first:
      - secret: {secretName: "${driver.licensingConfig.secretName}"}
      - configMap: {name: "${driver.licensingConfig.configMapName}"}
      - configMap: {name: "${driver.licensingConfig.name}"}
  topology:
    first:
      - configMap: {name: "${driver.virtualTopology.config}"}
      - configMap: {name: "${driver.virtualTopologyConfig.name}"}
  guestMounts:
    - when: part.licence
      volume: ${part.licence}
      at: /drivers/gridd.conf
      subPath: gridd.conf
      readOnly: true
    - when: [part.licence, driver.licensingConfig.nlsEnabled]
      volume: ${part.licence}
      at: /drivers/ClientConfigToken/client_configuration_token.tok
      subPath: client_configuration_token.tok
      readOnly: true
    - when: part.topology
      volume: ${part.topology}
      at: /etc/nvidia/nvidia-topologyd.conf
      subPath: nvidia-topologyd.conf
      readOnly: true

  # Its success is what the validator waits for. The file tells a successor what is loaded.
  driverProbe: |
    set -e
    [ -e /sys/module/nvidia/refcnt ] || { echo "the kernel module is not loaded"; exit 1; }
    mkdir -p /run/nvidia/validations && cd /run/nvidia/validations
    [ ! -e .driver-daemons-status ] || grep -x Ready .driver-daemons-status
    nvidia-smi
    for name in GDRCOPY_ENABLED GDS_ENABLED GPU_DIRECT_RDMA_ENABLED; do
      echo "$name: `printenv $name || echo false`"
    done >.driver-ctr-ready.new
    mv .driver-ctr-ready.new .driver-ctr-ready

  afterDriver:
    - sh
    - -c
    - |
      until [ -d /run/nvidia/driver/usr/src ] && grep -q '^nvidia ' /proc/modules; do sleep 5; done
      exec "$0" "$@"
  sidecarPatience:
    {initialDelaySeconds: 10, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 120}
  sidecarMounts:
    - {host: /run/nvidia, make: true, mountPropagation: HostToContainer}
    - ["${part.hostLogs}", "${part.buildMounts}"]
  peermemProbe: {command: [nvidia-driver, probe_nvidia_peermem]}
  gdsNeedsBuild: spec.gds.enabled cannot go with a precompiled driver
  gdrcopyNeedsBuild: spec.gdrcopy.enabled cannot go with a precompiled driver

operands:
  driver-account:
    when: driver.enabled
    account: nvidia-driver
    global: ${part.managerRules}

  driver:
    when: part.hasDriverPools
    pools: container
    name: {first: [{when: claim, value: "nvidia-gpu-driver-${pool.name}"},
                   "nvidia-driver-daemonset-${pool.name}"]}
    selector: {app: nvidia-driver-daemonset, allot.dev/pool: "${pool.id}"}
    labels:
      over: ${driver.labels}
      app.kubernetes.io/component: nvidia-driver
      nvidia.com/precompiled: {first: [{when: driver.usePrecompiled, value: "true"}, "false"]}
    annotations:
      over: ${driver.annotations}
      kubectl.kubernetes.io/default-container: nvidia-driver-ctr
    deploy: driver
    nodes: ${pool.selector}
    account: nvidia-driver
    borrows: true
    pod:
      hostPID: true
      hostNetwork: ${driver.hostNetwork}
      tolerations: ["${part.tolerations}", "${driver.tolerations}"]
      priorityClassName: ${driver.priorityClassName}
      securityContext: ${driver.podSecurityContext}
      # So that the pod of a new DaemonSet waits until the upgrade has removed that of the old.
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector: {matchLabels: {app.kubernetes.io/component: nvidia-driver}}
              topologyKey: kubernetes.io/hostname
      initContainers:
        - over: ${part.manager}
          from: driver.manager
          resources: ${driver.resources}
          env:
            - ${part.managerVariables}
            - {ENABLE_GPU_POD_EVICTION: true, DRAIN_USE_FORCE: false, DRAIN_TIMEOUT_SECONDS: 0s,
               DRAIN_DELETE_EMPTYDIR_DATA: false}
            - ["${part.rdmaVariables}", "${driver.manager.env}"]
          mounts: ["${part.managerMounts}", "${part.networkDrivers}"]
      containers:
        - name: nvidia-driver-ctr
          from: driver
          image: ${driver|poolImage}
          command: [nvidia-driver]
          args: {first: ["${driver.args}", [init]]}
          envFrom: ${part.secretVariables}
          env:
            - ["${part.ownNode}", "${part.otherRoot}", "${part.rdmaVariables}"]
            - NODE_IP: {field: status.hostIP}
              KERNEL_MODULE_TYPE: ${driver.kernelModuleType}
              OPEN_KERNEL_MODULES_ENABLED:
                first:
                  - {when: driver.useOpenKernelModules, value: true}
                  - {when: driver.kernelModuleType == open, value: true}
              GDS_ENABLED: {when: gds.enabled, value: true}
              GDRCOPY_ENABLED: {when: gdrcopy.enabled, value: true}
            - ${driver.env}
          mounts:
            - ["${part.sharedRun}", "${part.hostLogs}", "${part.firmwareMounts}"]
            - {host: /run/nvidia-fabricmanager, make: true}
            - {host: /run/nvidia-topologyd, make: true}
            - {host: /sys/devices/system}
            - ${part.networkDrivers}
            - host: {first: [{when: [driver.rdma.enabled, driver.rdma.useHostMofed], value: /usr/src},
                             /run/mellanox/drivers/usr/src]}
              at: /run/mellanox/drivers/usr/src
              make: true
              mountPropagation: HostToContainer
            - when: [driver.usePrecompiled, part.usesZypper]
              value: {host: /lib/modules, at: /run/host/lib/modules, readOnly: true}
            - ["${part.moduleSettings}", "${part.buildMounts}", "${part.guestMounts}"]
          startupProbe:
            over: ${driver.startupProbe}
            exec: {command: [sh, -c, "${part.driverProbe}"]}
          livenessProbe:
            {when: driver.livenessProbe, over: "${driver.livenessProbe}", exec: {command: [nvidia-smi]}}
          readinessProbe:
            {when: driver.readinessProbe, over: "${driver.readinessProbe}", exec: {command: [nvidia-smi]}}
          lifecycle:
            preStop:
              exec:
                command: [rm, -f, /run/nvidia/validations/.driver-ctr-ready,
                          /run/nvidia/validations/.driver-daemons-status]

        - when: driver.rdma.enabled
          name: nvidia-peermem-ctr
          from: driver
          image: ${driver|poolImage}
          command: [nvidia-driver, reload_nvidia_peermem]
          env: ["${part.rdmaVariables}"]
          mounts:
            ["${part.sharedRun}", "${part.hostLogs}", "${part.networkDrivers}", "${part.moduleSettings}"]
          startupProbe: {over: "${part.sidecarPatience}", exec: "${part.peermemProbe}"}
          livenessProbe:
            {exec: "${part.peermemProbe}", periodSeconds: 30, timeoutSeconds: 10, failureThreshold: 1}

        - when: gds.enabled
          name: nvidia-fs-ctr
          from: gds
          image: {first: [{when: driver.usePrecompiled, value: "${gdsNeedsBuild|refuse}"},
                          "${gds|poolImage}"]}
          resources: ${driver.resources}
          command: ["${part.afterDriver}", nvidia-gds-driver]
          args: {first: ["${gds.args}", [install]]}
          envFrom: ${part.secretVariables}
          env: ["${gds.env}"]
          mounts: ${part.sidecarMounts}
          startupProbe:
            {over: "${part.sidecarPatience}", exec: {command: [grep, -q, nvidia_fs, /proc/modules]}}

        - when: gdrcopy.enabled
          name: nvidia-gdrcopy-ctr
          from: gdrcopy
          image: {first: [{when: driver.usePrecompiled, value: "${gdrcopyNeedsBuild|refuse}"},
                          "${gdrcopy|poolImage}"]}
          resources: ${driver.resources}
          command: ["${part.afterDriver}", nvidia-gdrcopy-driver]
          args: {first: ["${gdrcopy.args}", [install]]}
          envFrom: ${part.secretVariables}
          env: ["${gdrcopy.env}"]
          mounts: ${part.sidecarMounts}
          startupProbe:
            {over: "${part.sidecarPatience}", exec: {command: [grep, -q, gdrdrv, /proc/modules]}}

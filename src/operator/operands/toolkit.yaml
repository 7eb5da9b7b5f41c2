# The container toolkit, its RuntimeClasses, and the validator that says when each layer works.
parts:
  runtime: {first: ["${cluster.runtime}", "${operator.defaultRuntime}"]}

  # allot's agent writes no CDI specs, so with it the toolkit's runtime hands over the cards.
  # That is worth a word in the status, so this default is not among those that are passed over.
  wantsCdi: {first: ["${cdi.enabled|peek}", true]}
  usesCdi: {unless: part.usesAgent, when: part.wantsCdi, value: {first: ["${cdi.enabled}", true]}}
  usesNri: {when: [part.usesCdi, cdi.nriPluginEnabled], value: true}
  usesHooks: {when: part.runtime == crio, unless: part.usesCdi, value: true}
  runtimeClass: {unless: [part.usesNri, part.usesHooks], value: "${operator.runtimeClass}"}
  allCards: {when: part.usesNri, value: management.nvidia.com/gpu=all}
  cdiVariables:
    when: part.usesCdi
    CDI_ENABLED: true
    NVIDIA_CDI_HOOK_PATH: {when: toolkit.enabled, value: "${toolkit.installDir}/toolkit/nvidia-cdi-hook"}

  # Users name the host's files. The toolkit is told where their folders are mounted.
  runtimeConfig:
    first:
      - {when: part.runtime == containerd, value: "${toolkit.env.CONTAINERD_CONFIG.value}"}
      - {when: part.runtime == crio, value: "${toolkit.env.CRIO_CONFIG.value}"}
      - {when: part.runtime == docker, value: "${toolkit.env.DOCKER_CONFIG.value}"}
      - ${toolkit.env.RUNTIME_CONFIG.value}
      - {when: part.runtime == crio, value: /etc/crio/config.toml}
      - {when: part.runtime == docker, value: /etc/docker/daemon.json}
      - /etc/containerd/config.toml
  runtimeDropIn:
    unless: part.runtime == docker
    first:
      - ${toolkit.env.RUNTIME_DROP_IN_CONFIG.value}
      - {when: part.runtime == crio, value: /etc/crio/crio.conf.d/99-nvidia.conf}
      - /etc/containerd/conf.d/99-nvidia.toml
  runtimeSocket:
    unless: part.runtime == crio
    first:
      - {when: part.runtime == containerd, value: "${toolkit.env.CONTAINERD_SOCKET.value}"}
      - {when: part.runtime == docker, value: "${toolkit.env.DOCKER_SOCKET.value}"}
      - ${toolkit.env.RUNTIME_SOCKET.value}
      - {when: part.runtime == docker, value: /var/run/docker.sock}
      - /run/containerd/containerd.sock
  nriSocket: {first: ["${toolkit.env.NRI_SOCKET.value}", /var/run/nri/nri.sock]}
  runtimeVariables:
    - {RUNTIME: "${part.runtime}"}
    - {when: part.usesNri, NRI_SOCKET: "/runtime/nri-sock-dir/${part.nriSocket|file}"}
    - unless: part.usesNri
      value:
        - RUNTIME_CONFIG: &config /runtime/config-dir/${part.runtimeConfig|file}
          RUNTIME_DROP_IN_CONFIG: /runtime/config-dir.d/${part.runtimeDropIn|file}
          RUNTIME_CONFIG_SOURCE: ${toolkit.env.RUNTIME_CONFIG_SOURCE.value|underHost}
          RUNTIME_DROP_IN_CONFIG_HOST_PATH: ${part.runtimeDropIn}
          RUNTIME_SOCKET: &socket /runtime/sock-dir/${part.runtimeSocket|file}
        - when: part.runtime == containerd
          CONTAINERD_CONFIG: *config
          CONTAINERD_SOCKET: *socket
          CONTAINERD_RUNTIME_CLASS: ${operator.runtimeClass}
        - {when: part.runtime == crio, CRIO_CONFIG: *config}
        - {when: part.runtime == docker, DOCKER_CONFIG: *config, DOCKER_SOCKET: *socket}
  runtimeMounts:
    - {when: part.usesNri, host: "${part.nriSocket|folder}", at: /runtime/nri-sock-dir/, make: true}
    - unless: part.usesNri
      value:
        - {host: "${part.runtimeConfig|folder}", at: /runtime/config-dir/, make: true}
        - when: part.runtimeDropIn
          value: {host: "${part.runtimeDropIn|folder}", at: /runtime/config-dir.d/, make: true}
        - {when: part.runtimeSocket, host: "${part.runtimeSocket|folder}", at: /runtime/sock-dir/}

  validation: {from: validator, command: [nvidia-validator]}
  writableReadyFiles: {host: /run/nvidia/validations, make: true, mountPropagation: Bidirectional}
  installedDriver: {host: "${hostPaths.driverInstallDir}", make: true, mountPropagation: HostToContainer}
  validateDriver:
    over: ${part.validation}
    name: driver-validation
    env:
      - {COMPONENT: driver, WITH_WAIT: true}
      - unless: hostPaths.driverInstallDir == /run/nvidia/driver
        DRIVER_INSTALL_DIR: ${hostPaths.driverInstallDir}
        DRIVER_INSTALL_DIR_CTR_PATH: ${hostPaths.driverInstallDir}
      - ["${part.ownNamespace}", "${part.otherRoot}", "${validator.driver.env}"]
    mounts:
      - ["${part.hostRoot}", "${part.installedDriver}", "${part.writableReadyFiles}"]
      - {host: "${part.hostPrefix}/dev/char", at: /host-dev-char}

  # For the checks that start a pod of their own.
  trialVariables:
    - ["${part.ownNode}", "${part.ownNamespace}"]
    - WITH_WAIT: false
      VALIDATOR_IMAGE: ${validator|image}
      VALIDATOR_IMAGE_PULL_POLICY: ${validator.imagePullPolicy}
      VALIDATOR_IMAGE_PULL_SECRETS: ${validator.imagePullSecrets|join}
      VALIDATOR_RUNTIME_CLASS: ${part.runtimeClass}

operands:
  runtime-classes:
    unless: part.usesNri
    objects:
      - &class
        apiVersion: node.k8s.io/v1
        kind: RuntimeClass
        metadata: {name: "${operator.runtimeClass}"}
        handler: ${operator.runtimeClass}
      - {<<: *class, unless: operator.runtimeClass == nvidia-cdi,
         metadata: {name: nvidia-cdi}, handler: nvidia-cdi}
      - {<<: *class, unless: operator.runtimeClass == nvidia-legacy,
         metadata: {name: nvidia-legacy}, handler: nvidia-legacy}

  container-toolkit:
    when: toolkit.enabled
    name: nvidia-container-toolkit-daemonset
    deploy: container-toolkit
    account: nvidia-container-toolkit
    local: ["${part.readDaemonSets}"]
    pod:
      hostPID: true
      hostNetwork: ${toolkit.hostNetwork}
      initContainers: ["${part.validateDriver}"]
      containers:
        - name: nvidia-container-toolkit-ctr
          from: toolkit
          # It restarts containerd, which stops a container that it has only just started.
          command: ["${part.withDriver}", sh, -c, 'sleep 5; exec "$0" "$@"', nvidia-toolkit]
          args: ${toolkit.args}
          env:
            - ["${part.noCards}", "${part.otherRoot}"]
            - ROOT: ${toolkit.installDir}
              TOOLKIT_PID_FILE: /run/nvidia/toolkit/toolkit.pid
              NVIDIA_CONTAINER_RUNTIME_MODES_CDI_DEFAULT_KIND: management.nvidia.com/gpu
              CRIO_CONFIG_MODE: {when: part.usesHooks, value: hook}
            - when: part.usesCdi
              CDI_ENABLED: true
              NVIDIA_CONTAINER_RUNTIME_MODE: cdi
              NVIDIA_RUNTIME_SET_AS_DEFAULT: false
              CRIO_CONFIG_MODE: config
            - {when: part.usesNri, ENABLE_NRI_PLUGIN: true, NRI_NAMESPACE: {field: metadata.namespace}}
            - ["${toolkit.env}", "${part.runtimeVariables}"]
          mounts:
            - ["${part.readyFiles}", "${part.driverRoot}", "${part.hostRoot}", "${part.cdiSpecs}"]
            - {host: "${toolkit.installDir}", make: true}
            - {host: /run/nvidia/toolkit, make: true}
            - {when: part.runtime == crio, host: /usr/share/containers/oci/hooks.d, make: true}
            - ${part.runtimeMounts}

  operator-validator:
    name: nvidia-operator-validator
    selector: {app: nvidia-operator-validator, app.kubernetes.io/part-of: gpu-operator}
    annotations: {nvidia.cdi.k8s.io/container.toolkit-validation: "${part.allCards}"}
    deploy: operator-validator
    account: nvidia-operator-validator
    local: ["${part.runPods}", "${part.readDaemonSets}"]
    global:
      - ${part.readNodes}
      - {apiGroups: [nvidia.com], resources: [clusterpolicies/finalizers], verbs: [update]}
    pod:
      runtimeClassName: ${part.runtimeClass}
      hostNetwork: ${validator.hostNetwork}
      initContainers:
        - ${part.validateDriver}
        - over: ${part.validation}
          name: toolkit-validation
          env:
            - {COMPONENT: toolkit, WITH_WAIT: false, NVIDIA_VISIBLE_DEVICES: all}
            - ${validator.toolkit.env}
          mounts: &readyFiles ["${part.writableReadyFiles}"]
        - over: ${part.validation}
          name: cuda-validation
          env: [{COMPONENT: cuda}, "${part.trialVariables}", "${validator.cuda.env}"]
          mounts: *readyFiles
        - when: devicePlugin.enabled
          over: ${part.validation}
          name: plugin-validation
          env:
            - {COMPONENT: plugin, WITH_WORKLOAD: false, MIG_STRATEGY: "${mig.strategy}"}
            - ["${part.trialVariables}", "${validator.plugin.env}"]
          mounts: *readyFiles
      containers:
        - name: nvidia-operator-validator
          from: validator
          command: ${part.idle}
          env: ["${validator.env}"]
          mounts: *readyFiles
          lifecycle: {preStop: {exec: {command: [sh, -c, rm -f /run/nvidia/validations/*-ready]}}}

# What finds cards and hands them out: allot's agent, or NVIDIA's plugin with its companions.
parts:
  usesAgent:
    when: devicePlugin.enabled
    unless: [devicePlugin.repository|given, devicePlugin.image|given, devicePlugin.version|given]
    value: true
  usesPlugin: {when: devicePlugin.enabled, unless: part.usesAgent, value: true}

  migVariables:
    MIG_STRATEGY: ${mig.strategy}
    NVIDIA_MIG_MONITOR_DEVICES: {unless: mig.strategy == none, value: all}
  sharingFiles: {volume: {configMap: {name: "${devicePlugin.config.name}"}}, at: /available-configs}
  mpsMounts:
    - {host: "${devicePlugin.mps.root}", at: /mps, make: true}
    - {host: "${devicePlugin.mps.root}/shm", at: /dev/shm}

  # NVIDIA's programs read one file, which a helper picks by the node's label, and then signals them.
  hasChoice: {when: devicePlugin.config.name, value: true}
  choiceFile: {when: part.hasChoice, CONFIG_FILE: /config/config.yaml}
  choiceMounts:
    when: part.hasChoice
    value: ["${part.sharingFiles}", {volume: {emptyDir: {}}, at: /config}]
  choiceVariables:
    over: ${part.ownNode}
    NODE_LABEL: nvidia.com/device-plugin.config
    CONFIG_FILE_SRCDIR: /available-configs
    CONFIG_FILE_DST: /config/config.yaml
    DEFAULT_CONFIG: ${devicePlugin.config.default}
    FALLBACK_STRATEGIES: empty
  chooser: {from: devicePlugin, command: [config-manager], mounts: "${part.choiceMounts}"}
  chooseOnce:
    when: part.hasChoice
    over: ${part.chooser}
    name: config-manager-init
    env: ["${part.choiceVariables}", {ONESHOT: true, SEND_SIGNAL: false}]
  choosingVariables: ["${part.choiceVariables}", {ONESHOT: false, SEND_SIGNAL: true, SIGNAL: 1}]

operands:
  detector:
    when: cluster.needsDetector
    name: allot-detector
    nodes: {kubernetes.io/os: linux}
    account: allot-detector
    global: [{apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}]
    pod:
      containers:
        - name: detector
          from: devicePlugin
          image: ${cluster.ownImage}
          command: [allot, detector, --sysfs-root=/host/sys, --os-release=/host/os-release]
          resources: {requests: {cpu: 5m, memory: 16Mi}}
          env: ["${part.ownNode}"]
          mounts:
            - {host: "${part.hostPrefix}/sys", at: /host/sys, readOnly: true}
            - {host: "${part.hostPrefix}/etc/os-release", at: /host/os-release, readOnly: true}
          securityContext:
            runAsUser: 65532
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}

  agent:
    when: part.usesAgent
    name: allot-agent
    selector: {app.kubernetes.io/name: allot-agent}
    # NVIDIA's managers wait for the pod of this name to go before they touch the driver or a card.
    labels: {app: nvidia-device-plugin-daemonset}
    deploy: device-plugin
    account: allot-agent
    global:
      - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
      - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
      - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
      - {apiGroups: [""], resources: [events], verbs: [create]}
    pod:
      runtimeClassName: ${part.runtimeClass}
      hostNetwork: ${devicePlugin.hostNetwork}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - labelSelector: {matchLabels: {app: nvidia-device-plugin-daemonset}}
              topologyKey: kubernetes.io/hostname
      initContainers: ["${part.awaitToolkit}"]
      containers:
        - name: agent
          from: devicePlugin
          image: ${cluster.ownImage}
          command: [allot, agent]
          args:
            - --listen=:9394
            - {unless: gfd.enabled, value: --feature-labels=false}
            - when: part.hasChoice
              value: [--config-dir=/available-configs, "--default-config=${devicePlugin.config.default}"]
            - ${devicePlugin.args}
          env:
            - ["${part.ownNode}", "${part.migVariables}"]
            - {NVIDIA_VISIBLE_DEVICES: all, NVIDIA_DRIVER_CAPABILITIES: utility,
               NVIDIA_MIG_CONFIG_DEVICES: all}
            - ${devicePlugin.env}
          ports: [{name: metrics, containerPort: 9394}]
          readinessProbe: {httpGet: {port: metrics, path: /readyz}, periodSeconds: 2}
          mounts:
            - ${part.pluginSockets}
            - {host: "${hostPaths.kubeletRootDir}/pod-resources", at: /var/lib/kubelet/pod-resources}
            - {host: /var/lib/allot, make: true}
            - {when: part.hasChoice, value: "${part.sharingFiles}"}

  device-plugin:
    when: part.usesPlugin
    name: nvidia-device-plugin-daemonset
    annotations: {nvidia.cdi.k8s.io/container.nvidia-device-plugin: "${part.allCards}"}
    deploy: device-plugin
    account: nvidia-device-plugin
    global: ["${part.readNodes}"]
    pod:
      runtimeClassName: ${part.runtimeClass}
      hostNetwork: ${devicePlugin.hostNetwork}
      shareProcessNamespace: ${part.hasChoice}
      initContainers: ["${part.awaitToolkit}", "${part.chooseOnce}"]
      containers:
        - name: nvidia-device-plugin
          from: devicePlugin
          command: ["${part.withDriver}", nvidia-device-plugin]
          args: ${devicePlugin.args}
          env:
            - PASS_DEVICE_SPECS: true
              FAIL_ON_INIT_ERROR: true
              DEVICE_ID_STRATEGY: uuid
              DEVICE_LIST_STRATEGY: envvar
              NVIDIA_VISIBLE_DEVICES: all
              NVIDIA_DRIVER_CAPABILITIES: all
              MPS_ROOT: ${devicePlugin.mps.root}
            - when: part.usesCdi
              DEVICE_LIST_STRATEGY: cdi-annotations,cdi-cri
              CDI_ANNOTATION_PREFIX: cdi.k8s.io/
            - {when: gds.enabled, GDS_ENABLED: true, MOFED_ENABLED: true}
            - {when: gdrcopy.enabled, GDRCOPY_ENABLED: true}
            - ["${part.migVariables}", "${part.cdiVariables}", "${part.choiceFile}"]
            - ["${part.otherRoot}", "${devicePlugin.env}"]
          mounts:
            - ["${part.pluginSockets}", "${part.readyFiles}", "${part.driverRoot}", "${part.hostRoot}"]
            - ["${part.cdiSpecs}", "${part.mpsMounts}", "${part.choiceMounts}"]
        - &chooser
          when: part.hasChoice
          over: ${part.chooser}
          name: config-manager
          env: ["${part.choosingVariables}", {PROCESS_TO_SIGNAL: nvidia-device-plugin}]

  mps-control-daemon:
    when: part.usesPlugin
    name: nvidia-device-plugin-mps-control-daemon
    annotations: {nvidia.cdi.k8s.io/container.mps-control-daemon-ctr: "${part.allCards}"}
    deploy: device-plugin
    nodes: {nvidia.com/mps.capable: "true"}
    account: nvidia-device-plugin
    borrows: true
    pod:
      runtimeClassName: ${part.runtimeClass}
      hostPID: true
      hostNetwork: ${devicePlugin.hostNetwork}
      initContainers:
        - ${part.awaitToolkit}
        - name: mps-control-daemon-mounts
          from: devicePlugin
          command: [mps-control-daemon, mount-shm]
          mounts:
            - {host: "${devicePlugin.mps.root}", at: /mps, make: true, mountPropagation: Bidirectional}
        - ${part.chooseOnce}
      containers:
        - name: mps-control-daemon-ctr
          from: devicePlugin
          command: [mps-control-daemon]
          env:
            - ["${part.ownNode}", "${part.migVariables}", "${part.choiceFile}"]
            - {NVIDIA_VISIBLE_DEVICES: all, NVIDIA_DRIVER_CAPABILITIES: "compute,utility"}
          mounts: ["${part.mpsMounts}", "${part.choiceMounts}"]
        - <<: *chooser
          env: ["${part.choosingVariables}", {PROCESS_TO_SIGNAL: /usr/bin/mps-control-daemon}]

  gpu-feature-discovery:
    when: gfd.enabled
    unless: part.usesAgent
    name: gpu-feature-discovery
    selector: {app: gpu-feature-discovery, app.kubernetes.io/part-of: nvidia-gpu}
    annotations: {nvidia.cdi.k8s.io/container.gpu-feature-discovery: "${part.allCards}"}
    deploy: gpu-feature-discovery
    account: nvidia-gpu-feature-discovery
    local: ["${part.publishFeatures}", "${part.readPods}"]
    global: ["${part.readNodes}"]
    pod:
      runtimeClassName: ${part.runtimeClass}
      hostNetwork: ${gfd.hostNetwork}
      shareProcessNamespace: ${part.hasChoice}
      initContainers: ["${part.awaitToolkit}", "${part.chooseOnce}"]
      containers:
        - name: gpu-feature-discovery
          from: gfd
          command: [gpu-feature-discovery]
          args: ${gfd.args}
          env:
            - GFD_SLEEP_INTERVAL: 60s
              GFD_FAIL_ON_INIT_ERROR: true
              NAMESPACE: {field: metadata.namespace}
              POD_NAME: {field: metadata.name}
            - ["${part.ownNode}", "${part.migVariables}", "${part.choiceFile}", "${gfd.env}"]
          mounts:
            - {host: /etc/kubernetes/node-feature-discovery/features.d, make: true}
            - {host: /sys, readOnly: true}
            - ${part.choiceMounts}
        - <<: *chooser
          env: ["${part.choosingVariables}", {PROCESS_TO_SIGNAL: gpu-feature-discovery}]

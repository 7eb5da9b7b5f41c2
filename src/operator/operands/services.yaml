# What watches and manages the cards of a node that runs containers.
parts:
  seesPods:
    first:
      - {when: dcgmExporter.enablePodLabels, value: true}
      - {when: dcgmExporter.enablePodUID, value: true}
      - {when: dcgmExporter.env.DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS.value == true, value: true}
      - {when: dcgmExporter.env.DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID.value == true, value: true}
  callsServer: {first: ["${part.seesPods}", "${dcgmExporter.env.DCGM_EXPORTER_CONFIGMAP_DATA.value}"]}

operands:
  dcgm:
    when: dcgm.enabled
    name: nvidia-dcgm
    annotations: {nvidia.cdi.k8s.io/container.nvidia-dcgm-ctr: "${part.allCards}"}
    deploy: dcgm
    account: nvidia-dcgm
    objects:
      - apiVersion: v1
        kind: Service
        metadata: {name: nvidia-dcgm, labels: &dcgm {app: nvidia-dcgm}}
        spec: {selector: *dcgm, internalTrafficPolicy: Local, ports: [{name: dcgm, port: 5555}]}
    pod:
      runtimeClassName: ${part.runtimeClass}
      hostNetwork: ${dcgm.hostNetwork}
      initContainers: ["${part.awaitToolkit}"]
      containers:
        - name: nvidia-dcgm-ctr
          from: dcgm
          args: ${dcgm.args}
          env: ["${dcgm.env}"]
          ports: [{name: dcgm, containerPort: 5555}]
          readinessProbe: &listens {tcpSocket: {port: dcgm}, initialDelaySeconds: 15}
          livenessProbe: *listens

  dcgm-exporter:
    when: dcgmExporter.enabled
    name: nvidia-dcgm-exporter
    annotations:
      over: ${dcgmExporter.annotations}
      nvidia.cdi.k8s.io/container.nvidia-dcgm-exporter: ${part.allCards}
    deploy: dcgm-exporter
    account: nvidia-dcgm-exporter
    local: [{apiGroups: [""], resources: [configmaps], verbs: [get, list]}]
    global: [{when: part.seesPods, value: "${part.readPods}"}]
    objects:
      - apiVersion: v1
        kind: Service
        metadata:
          name: nvidia-dcgm-exporter
          labels: &exporter {app: nvidia-dcgm-exporter}
          annotations: {prometheus.io/scrape: "true"}
        spec:
          selector: *exporter
          type: ${dcgmExporter.service.type}
          internalTrafficPolicy: ${dcgmExporter.service.internalTrafficPolicy}
          ports: [{name: gpu-metrics, port: 9400}]
      - when: cluster.hasMonitors
        value:
          when: dcgmExporter.serviceMonitor.enabled
          apiVersion: monitoring.coreos.com/v1
          kind: ServiceMonitor
          metadata:
            name: nvidia-dcgm-exporter
            labels: {over: "${dcgmExporter.serviceMonitor.additionalLabels}", <<: *exporter}
          spec:
            jobLabel: app
            selector: {matchLabels: *exporter}
            endpoints:
              - port: gpu-metrics
                interval: ${dcgmExporter.serviceMonitor.interval}
                scrapeTimeout: ${dcgmExporter.serviceMonitor.scrapeTimeout}
                honorLabels: ${dcgmExporter.serviceMonitor.honorLabels}
                relabelings: ${dcgmExporter.serviceMonitor.relabelings}
    pod:
      runtimeClassName: ${part.runtimeClass}
      hostPID: ${dcgmExporter.hostPID}
      hostNetwork: ${dcgmExporter.hostNetwork}
      automountServiceAccountToken: {first: [{when: part.callsServer, value: true}, false]}
      initContainers: ["${part.awaitToolkit}"]
      containers:
        - name: nvidia-dcgm-exporter
          from: dcgmExporter
          args: ${dcgmExporter.args}
          env:
            - ${part.ownNode}
            - DCGM_EXPORTER_LISTEN: ":9400"
              DCGM_EXPORTER_KUBERNETES: true
              DCGM_EXPORTER_COLLECTORS:
                first:
                  - {when: dcgmExporter.config.name, value: /etc/dcgm-exporter/dcgm-metrics.csv}
                  - /etc/dcgm-exporter/dcp-metrics-included.csv
              DCGM_REMOTE_HOSTENGINE_INFO: {when: dcgm.enabled, value: "nvidia-dcgm:5555"}
              DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS: ${dcgmExporter.enablePodLabels}
              DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID: ${dcgmExporter.enablePodUID}
              DCGM_EXPORTER_KUBERNETES_POD_LABEL_ALLOWLIST_REGEX:
                ${dcgmExporter.podLabelAllowlistRegex|join}
              DCGM_HPC_JOB_MAPPING_DIR: &jobs
                {when: dcgmExporter.hpcJobMapping.enabled, value: "${dcgmExporter.hpcJobMapping.directory}"}
            - ${dcgmExporter.env}
          ports: [{name: metrics, containerPort: 9400}]
          readinessProbe: &answers {httpGet: {port: metrics, path: /health}, initialDelaySeconds: 45}
          livenessProbe: *answers
          mounts:
            - host: ${hostPaths.kubeletRootDir}/pod-resources
              at: /var/lib/kubelet/pod-resources
              readOnly: true
            - {when: dcgmExporter.hpcJobMapping.enabled, host: *jobs, make: true, readOnly: true}
            - when: dcgmExporter.config.name
              volume: {configMap: {name: "${dcgmExporter.config.name}"}}
              at: /etc/dcgm-exporter/dcgm-metrics.csv
              subPath: dcgm-metrics.csv
              readOnly: true

  mig-manager:
    when: migManager.enabled
    name: nvidia-mig-manager
    annotations: {nvidia.cdi.k8s.io/container.nvidia-mig-manager: "${part.allCards}"}
    deploy: mig-manager
    account: nvidia-mig-manager
    local:
      - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
      - {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, patch, update]}
    global: ["${part.labelNodes}", {apiGroups: [""], resources: [pods], verbs: [list]}]
    objects:
      # The manager finds a card's layouts by itself, and falls back on these.
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: allot-mig-defaults}
        data:
          config-default.yaml: |
            version: v1
            mig-configs:
              all-disabled: [{devices: all, mig-enabled: false}]
              all-enabled: [{devices: all, mig-enabled: true, mig-devices: {}}]
          clients.yaml: |
            version: v1
            systemd-services:
              [dcgm-exporter.service, dcgm.service, nvidia-dcgm.service, nv_peer_mem.service, nvsm.service,
               nvsm-api-gateway.service, nvsm-core.service, nvsm-mqtt.service, nvsm-notifier.service]
    pod:
      runtimeClassName: ${part.runtimeClass}
      hostPID: true
      hostIPC: true
      hostNetwork: ${migManager.hostNetwork}
      initContainers: ["${part.awaitToolkit}"]
      containers:
        - name: nvidia-mig-manager
          from: migManager
          command: ["${part.withDriver}", nvidia-mig-manager]
          args: ${migManager.args}
          env:
            - POD_NAME: {field: metadata.name}
              POD_NAMESPACE: {field: metadata.namespace}
              DEFAULT_GPU_CLIENTS_NAMESPACE: {field: metadata.namespace}
              GPU_CLIENTS_FILE: /gpu-clients/clients.yaml
            - first:
                - {when: migManager.config.name, CONFIG_FILE: /mig-parted-config/config.yaml}
                - {DEFAULT_CONFIG_FILE: /mig-parted-config/config-default.yaml}
            - ["${part.ownNode}", "${part.cdiVariables}", "${part.otherRoot}", "${migManager.env}"]
          mounts:
            - ["${part.readyFiles}", "${part.writableHostRoot}", "${part.driverRoot}"]
            - ["${part.cdiSpecs}", {host: /sys}]
            - volume: {configMap: {name: {first: ["${migManager.config.name}", allot-mig-defaults]}}}
              at: /mig-parted-config
            - volume:
                configMap: {name: {first: ["${migManager.gpuClientsConfig.name}", allot-mig-defaults]}}
              at: /gpu-clients

  node-status-exporter:
    when: nodeStatusExporter.enabled
    name: nvidia-node-status-exporter
    deploy: node-status-exporter
    account: nvidia-node-status-exporter
    local: ["${part.readPods}", "${part.readDaemonSets}"]
    global: ["${part.readNodes}"]
    objects:
      - apiVersion: v1
        kind: Service
        metadata:
          name: nvidia-node-status-exporter
          labels: &status {app: nvidia-node-status-exporter}
          annotations: {prometheus.io/scrape: "true"}
        spec: {selector: *status, ports: [{name: node-status, port: 8000}]}
      - when: cluster.hasMonitors
        apiVersion: monitoring.coreos.com/v1
        kind: ServiceMonitor
        metadata: {name: nvidia-node-status-exporter, labels: *status}
        spec: {jobLabel: app, selector: {matchLabels: *status}, endpoints: [{port: node-status}]}
    pod:
      hostNetwork: ${nodeStatusExporter.hostNetwork}
      containers:
        - name: nvidia-node-status-exporter
          from: nodeStatusExporter
          command: [nvidia-validator]
          args: ${nodeStatusExporter.args}
          env:
            - {COMPONENT: metrics, METRICS_PORT: 8000}
            - ["${part.ownNode}", "${part.ownNamespace}", "${part.noCards}", "${part.otherRoot}"]
            - ${nodeStatusExporter.env}
          ports: [{name: node-status, containerPort: 8000}]
          mounts:
            - {host: /run/nvidia, make: true, mountPropagation: HostToContainer}
            - ${part.hostRoot}

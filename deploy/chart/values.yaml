# No registry holds allot's image. `make image` builds it under this local name.
image:
  repository: localhost/allot
  tag: "" # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: [] # Names of Secrets in the release's namespace.

# Whose pods to place. This and the other sets are maps, so that presets add up.
schedulerNames: {allot: true}
# What pods with cards, and Jobs, get if they name no scheduler. Its pods are placed too.
defaultSchedulerName: allot

# The text of HAMi's device-config.yaml, for the scheduler and the agent. Use --set-file.
deviceConfig: ""

logLevel: info
logFormat: text

# Each role also takes env, volumes, volumeMounts, nodeSelector, tolerations, affinity and
# podAnnotations. Its `flags` are those of its --help, without the dashes. A list repeats a flag.
scheduler:
  enabled: true
  replicas: 2
  webhook: true # Sends pods that ask for cards to allot.
  conf: "" # The text of Volcano's scheduler configuration.
  flags: {}
  priorityClassName: system-cluster-critical
  resources:
    requests: {cpu: 100m, memory: 128Mi} # No limit, as its memory follows the cluster's size.

controller:
  enabled: true
  replicas: 2
  webhook: true # Refuses bad Jobs and Queues early.
  flags: {}
  priorityClassName: system-cluster-critical
  resources:
    requests: {cpu: 50m, memory: 64Mi}

# For clusters without the operator, which runs agents by itself.
agent:
  enabled: true
  # Empty is allot.dev/run-agent=true. Nodes opt in, as the agent displaces any other device plugin.
  nodeSelector: {}
  tolerations: [{operator: Exists}]
  nodeConfig: "" # The text of HAMi's config.json.
  hostPaths:
    driverRoot: / # /run/nvidia/driver, if a container brings the driver.
    devicePlugins: /var/lib/kubelet/device-plugins
    podResources: /var/lib/kubelet/pod-resources
    state: /var/lib/allot
  flags: {}
  priorityClassName: system-node-critical
  resources:
    requests: {cpu: 20m, memory: 64Mi}

operator:
  enabled: false
  replicas: 2
  flags: {}
  priorityClassName: system-cluster-critical
  resources:
    requests: {cpu: 20m, memory: 32Mi}
  clusterPolicy:
    create: false # It outlives the release, and so does the driver.
    name: cluster-policy
    spec: {}

# Guards grants, and confines each agent to its node. Before Kubernetes 1.30 it is left out.
admissionPolicy:
  enabled: true
  actions: [Deny] # [Warn, Audit] only tells what would be refused.
  # Others' device plugins, which may mark pods as served: NAME: NAMESPACE/SERVICE-ACCOUNT
  plugins: {}
  # User names that may write grants, beside the scheduler's own.
  granters: []

# Keeps a burst of writes from starving a Lease in the API server.
flowSchemas: true

monitoring:
  serviceMonitors: false # This and the next need the Prometheus Operator's CRDs.
  alerts: false
  labels: {} # By which your Prometheus selects those.
  interval: 30s
  dashboard: false # A ConfigMap for Grafana's sidecar.
  dashboardLabels: {grafana_dashboard: "1"}

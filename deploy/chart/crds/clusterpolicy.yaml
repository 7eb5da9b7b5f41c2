# What GPU nodes run, in the API of NVIDIA's GPU Operator. A cluster that has NVIDIA's own definition
# can keep that one. Fields that are not listed here are kept too, and allot names those in the status.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicies.nvidia.com
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: nvidia.com
  scope: Cluster
  names: {kind: ClusterPolicy, plural: clusterpolicies}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.state}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          description: The software that GPU nodes run. Only the oldest ClusterPolicy is in force.
          type: object
          properties:
            spec:
              <<: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
              properties:
                operator:
                  <<: *open
                  properties:
                    runtimeClass: &text {type: string}
                    defaultRuntime:
                      description: For as long as no GPU node has named its own.
                      type: string
                daemonsets:
                  <<: *open
                  description: What all operands get.
                  properties:
                    labels: &map {type: object, additionalProperties: *text}
                    annotations: *map
                    priorityClassName: *text
                    tolerations: {type: array, items: *open}
                    podSecurityContext: *open
                    updateStrategy: {type: string, enum: [RollingUpdate, OnDelete]}
                    rollingUpdate:
                      <<: *open
                      properties: {maxUnavailable: &either {x-kubernetes-int-or-string: true}}
                hostPaths:
                  <<: *open
                  properties:
                    rootFS: &path {type: string, pattern: '^(/.*)?$'}
                    driverInstallDir: *path
                    kubeletRootDir: *path
                gfd: &component
                  <<: *open
                  properties: &common
                    enabled: &switch {type: boolean}
                    repository: *text
                    image: *text
                    version: *text
                    imagePullPolicy: {type: string, enum: ["", Always, IfNotPresent, Never]}
                    imagePullSecrets: &texts {type: array, items: *text}
                    args: *texts
                    hostNetwork: *switch
                    env:
                      type: array
                      items: {<<: *open, required: [name], properties: {name: *text, value: *text}}
                    resources:
                      <<: *open
                      properties:
                        limits: &amounts {type: object, additionalProperties: *either}
                        requests: *amounts
                driver:
                  <<: *open
                  properties:
                    <<: *common
                    kernelModuleType: {type: string, enum: [auto, open, proprietary]}
                    useOpenKernelModules: *switch
                    usePrecompiled:
                      description: Use an image for each kernel, in place of building on the node.
                      type: boolean
                    useNvidiaDriverCRD:
                      description: Take drivers from NVIDIADriver objects, and not from here.
                      type: boolean
                    manager: *component
                    rdma: {<<: *open, properties: {enabled: *switch, useHostMofed: *switch}}
                    secretEnv: *text
                    repoConfig: {<<: *open, properties: {configMapName: *text}}
                    certConfig: &named {<<: *open, properties: {name: *text}}
                    kernelModuleConfig: *named
                    virtualTopology: {<<: *open, properties: {config: *text}}
                    licensingConfig:
                      <<: *open
                      properties: {secretName: *text, configMapName: *text, nlsEnabled: *switch}
                    startupProbe: &probe
                      <<: *open
                      properties:
                        initialDelaySeconds: &count {type: integer, minimum: 0, maximum: 2147483647}
                        periodSeconds: *count
                        timeoutSeconds: *count
                        successThreshold: *count
                        failureThreshold: *count
                    livenessProbe: *probe
                    readinessProbe: *probe
                    upgradePolicy:
                      <<: *open
                      description: How running drivers are replaced.
                      properties:
                        autoUpgrade: *switch
                        maxParallelUpgrades:
                          <<: *count
                          description: Failed nodes count too. 0 is no limit, and unset is 1.
                        maxUnavailable:
                          <<: *either
                          description: Nodes that are cordoned or not ready. Unset is 25%.
                        waitForCompletion:
                          <<: *open
                          properties: {podSelector: *text, timeoutSeconds: *count}
                        podDeletion:
                          <<: *open
                          properties: &removal
                            {force: *switch, deleteEmptyDir: *switch, timeoutSeconds: *count}
                        drain:
                          <<: *open
                          properties: {<<: *removal, enable: *switch, podSelector: *text}
                gds: *component
                gdrcopy: *component
                toolkit: {<<: *open, properties: {<<: *common, installDir: *path}}
                cdi:
                  <<: *open
                  properties: {enabled: *switch, default: *switch, nriPluginEnabled: *switch}
                devicePlugin:
                  <<: *open
                  description: NVIDIA's plugin if an image is named, and otherwise allot's agent.
                  properties:
                    <<: *common
                    config: &choice {<<: *open, properties: {name: *text, default: *text}}
                    mps: {<<: *open, properties: {root: *path}}
                dcgm: *component
                dcgmExporter:
                  <<: *open
                  properties:
                    <<: *common
                    annotations: *map
                    config: *named
                    hostPID: *switch
                    enablePodLabels: *switch
                    enablePodUID: *switch
                    podLabelAllowlistRegex: *texts
                    hpcJobMapping: {<<: *open, properties: {enabled: *switch, directory: *path}}
                    service: {<<: *open, properties: {type: *text, internalTrafficPolicy: *text}}
                    serviceMonitor:
                      <<: *open
                      properties:
                        enabled: *switch
                        interval: *text
                        scrapeTimeout: *text
                        honorLabels: *switch
                        additionalLabels: *map
                        relabelings: {type: array, items: *open}
                nodeStatusExporter: *component
                mig: {<<: *open, properties: {strategy: {type: string, enum: [none, single, mixed]}}}
                migManager:
                  <<: *open
                  properties:
                    <<: *common
                    gpuClientsConfig: *named
                    config:
                      <<: *open
                      properties:
                        name: *text
                        default:
                          description: For nodes with no layout. Name others in nvidia.com/mig.config.
                          type: string
                          enum: ["", all-disabled]
                validator:
                  <<: *open
                  properties:
                    <<: *common
                    driver: *component
                    toolkit: *component
                    cuda: *component
                    plugin: *component
                    vfioPCI: *component
                    vgpuManager: *component
                    vgpuDevices: *component
                psa: {<<: *open, properties: {enabled: *switch}}
                sandboxWorkloads:
                  <<: *open
                  description: Lets nodes give their cards to virtual machines.
                  properties:
                    enabled: *switch
                    defaultWorkload: {type: string, enum: [container, vm-passthrough, vm-vgpu]}
                    mode: {type: string, enum: [kubevirt, kata]}
                vfioManager: {<<: *open, properties: {<<: *common, driverManager: *component}}
                vgpuManager:
                  <<: *open
                  properties: {<<: *common, driverManager: *component, kernelModuleConfig: *named}
                vgpuDeviceManager: {<<: *open, properties: {<<: *common, config: *choice}}
                sandboxDevicePlugin: *component
                kataSandboxDevicePlugin: *component
                ccManager:
                  <<: *open
                  properties: {<<: *common, defaultMode: {type: string, enum: ["on", "off", devtools]}}
            status:
              type: object
              properties:
                state: {type: string, description: "ready, notReady or ignored."}
                namespace: *text
                conditions: {type: array, items: *open}

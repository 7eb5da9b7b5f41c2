# The driver of one pool of nodes, in the API of NVIDIA's GPU Operator. A cluster that has NVIDIA's own
# definition can keep that one. Fields that are not listed here are kept, and named in the status.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nvidiadrivers.nvidia.com
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: nvidia.com
  scope: Cluster
  names: {kind: NVIDIADriver, plural: nvidiadrivers, shortNames: [nvd, nvdriver, nvdrivers]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.state}
        - {name: Default, type: boolean, jsonPath: .spec.default}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A driver for some nodes. The ClusterPolicy must set driver.useNvidiaDriverCRD.
          type: object
          properties:
            spec:
              <<: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
              properties:
                <<: &image
                  repository: &text {type: string}
                  image: *text
                  version: *text
                  imagePullPolicy: {type: string, enum: ["", Always, IfNotPresent, Never]}
                  imagePullSecrets: &texts {type: array, items: *text}
                  args: *texts
                  env:
                    type: array
                    items: {<<: *open, required: [name], properties: {name: *text, value: *text}}
                driverType: {type: string, enum: [gpu, vgpu, vgpu-host-manager], default: gpu}
                default:
                  description: It gets only the nodes that no other selects.
                  type: boolean
                  default: false
                nodeSelector: &map {type: object, additionalProperties: *text}
                nodeAffinity: *open
                labels: *map
                annotations: *map
                tolerations: {type: array, items: *open}
                priorityClassName: *text
                podSecurityContext: *open
                hostNetwork: &switch {type: boolean}
                resources: *open
                kernelModuleType: {type: string, enum: [auto, open, proprietary]}
                useOpenKernelModules: *switch
                usePrecompiled: *switch
                manager: {<<: *open, properties: *image}
                gds: &sidecar {<<: *open, properties: {<<: *image, enabled: *switch}}
                gdrcopy: *sidecar
                rdma: {<<: *open, properties: {enabled: *switch, useHostMofed: *switch}}
                secretEnv: *text
                repoConfig: &named {<<: *open, properties: {name: *text}}
                certConfig: *named
                kernelModuleConfig: *named
                virtualTopologyConfig: *named
                licensingConfig:
                  {<<: *open, properties: {name: *text, secretName: *text, nlsEnabled: *switch}}
                startupProbe: *open
                livenessProbe: *open
                readinessProbe: *open
                upgradePolicy:
                  <<: *open
                  description: >-
                    As a ClusterPolicy's, but autoUpgrade is on unless it is set. Without this, the
                    nodes share the ClusterPolicy's limits.
            status:
              type: object
              properties:
                state: {type: string, description: "ready, notReady or disabled."}
                namespace: *text
                conditions: {type: array, items: *open}

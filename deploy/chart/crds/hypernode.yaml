# A network domain, in Volcano's API. A cluster that has Volcano's own definition can keep that one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: hypernodes.topology.volcano.sh
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: topology.volcano.sh
  scope: Cluster
  names: {kind: HyperNode, plural: hypernodes, shortNames: [hn]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Tier, type: string, jsonPath: .spec.tier}
        - {name: TierName, type: string, jsonPath: .spec.tierName}
        - {name: NodeCount, type: integer, jsonPath: .status.nodeCount}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: >-
            Nodes that are close on the network, such as a rack. A PodGroup's networkTopology keeps
            its pods within one.
          type: object
          required: [spec]
          properties:
            spec:
              description: Its level in the network, and what it contains.
              type: object
              required: [tier, members]
              properties:
                tier:
                  description: Its level. The lower it is, the closer its nodes are.
                  type: integer
                  minimum: 0
                tierName:
                  description: A name for the level, which a PodGroup can give for the number.
                  type: string
                  maxLength: 253
                members:
                  description: Its nodes, or HyperNodes of lower tiers.
                  type: array
                  minItems: 1
                  items:
                    type: object
                    required: [type]
                    properties:
                      type:
                        description: What the selector picks from.
                        type: string
                        enum: [Node, HyperNode]
                      selector:
                        description: Exactly one way to pick.
                        type: object
                        x-kubernetes-validations:
                          - rule: >-
                              has(self.exactMatch) ? !has(self.regexMatch) && !has(self.labelMatch)
                              : has(self.regexMatch) != has(self.labelMatch)
                            message: needs exactly one of exactMatch, regexMatch and labelMatch
                        properties:
                          exactMatch:
                            description: The one with this name.
                            type: object
                            required: [name]
                            properties:
                              name:
                                type: string
                                minLength: 1
                                maxLength: 253
                                pattern: '^[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$'
                          regexMatch:
                            description: Those whose names match a regular expression.
                            type: object
                            required: [pattern]
                            properties:
                              pattern: {type: string, minLength: 1}
                          labelMatch:
                            description: The nodes that a label selector matches.
                            type: object
                            x-kubernetes-map-type: atomic
                            properties:
                              matchLabels: {type: object, additionalProperties: {type: string}}
                              matchExpressions:
                                type: array
                                items:
                                  type: object
                                  required: [key, operator]
                                  properties:
                                    key: {type: string}
                                    operator: {type: string}
                                    values: {type: array, items: {type: string}}
            status:
              description: Written by whatever discovers the network. The scheduler needs none of it.
              type: object
              properties:
                nodeCount:
                  description: How many nodes it contains.
                  type: integer
                  format: int64
                  minimum: 0
                conditions:
                  description: Kubernetes' standard conditions.
                  type: array
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        type: string
                        maxLength: 316
                        pattern: '^([a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*/)?([A-Za-z\d][-\w.]*)?[A-Za-z\d]$'
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        pattern: '^[A-Za-z]([\w,:]*\w)?$'
                      message: {type: string, maxLength: 32768}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer, format: int64, minimum: 0}

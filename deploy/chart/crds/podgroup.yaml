# A gang, in Volcano's API. A cluster that has Volcano's own definition can keep that one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: podgroups.scheduling.volcano.sh
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: scheduling.volcano.sh
  scope: Namespaced
  names: {kind: PodGroup, plural: podgroups, shortNames: [pg, podgroup-v1beta1]}
  versions:
    - name: v1beta1
      served: true
      storage: true
      # No status subresource: Volcano's clients write the status with the rest of the object.
      additionalPrinterColumns:
        - {name: STATUS, type: string, jsonPath: .status.phase}
        - {name: minMember, type: integer, jsonPath: .spec.minMember}
        - {name: RUNNINGS, type: integer, jsonPath: .status.running}
        - {name: AGE, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: QUEUE, type: string, jsonPath: .spec.queue, priority: 1}
      schema:
        openAPIV3Schema:
          description: >-
            Pods that start together or not at all. A pod of the same namespace joins with the
            annotation scheduling.k8s.io/group-name.
          type: object
          properties:
            spec:
              description: What the gang needs before any of it starts.
              type: object
              properties:
                minMember:
                  description: How many pods must fit at once. Any beyond that are elastic.
                  type: integer
                  format: int32
                  minimum: 0
                minTaskMember:
                  description: >-
                    How many pods of each role must be among those. A pod's role is its annotation
                    or label volcano.sh/task-spec.
                  type: object
                  additionalProperties: {type: integer, format: int32}
                minResources:
                  description: The room that the queue must have for the gang to be admitted.
                  type: object
                  additionalProperties:
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    pattern: '^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?(\d+\.?\d*|\.\d+))?$'
                queue:
                  description: The Queue that is charged for its pods.
                  type: string
                  default: default
                  maxLength: 253
                  pattern: '^[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$'
                priorityClassName:
                  description: The PriorityClass that ranks it among gangs.
                  type: string
                  maxLength: 253
                networkTopology: &topology
                  description: Keeps the pods within one HyperNode.
                  type: object
                  x-kubernetes-validations:
                    - rule: >-
                        !has(self.highestTierAllowed) || !has(self.highestTierName) ||
                        self.highestTierName == ''
                      message: must not specify 'highestTierAllowed' and 'highestTierName' together
                  properties:
                    mode:
                      description: With hard they wait for such room. With soft they prefer it.
                      type: string
                      enum: [hard, soft]
                      default: hard
                    highestTierAllowed:
                      description: The widest tier that the HyperNode may be of.
                      type: integer
                      minimum: 0
                    highestTierName:
                      description: The same limit, given as a HyperNode's tierName.
                      type: string
                      maxLength: 253
                subGroupPolicy:
                  description: Rules that split the pods into smaller gangs.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {description: Tells the rules apart., type: string, maxLength: 253}
                      labelSelector:
                        description: The pods that the rule splits.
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
                      matchLabelKeys:
                        description: Pods that agree on all these labels are one sub-group.
                        type: array
                        items: {type: string}
                      subGroupSize:
                        description: How many pods of a sub-group must fit at once.
                        type: integer
                        format: int32
                        minimum: 1
                        default: 1
                      minSubGroups:
                        description: How many sub-groups must fit for the gang to start.
                        type: integer
                        format: int32
                        minimum: 0
                        default: 0
                      networkTopology: *topology
            status:
              description: Written by the scheduler.
              type: object
              properties:
                phase:
                  description: >-
                    Pending until admitted, Inqueue until its minimum is placed, then Running and
                    Completed. Unknown when some pods run and the rest of the minimum cannot.
                  type: string
                  enum: [Pending, Inqueue, Running, Completed, Unknown]
                running: &pods
                  description: How many of its pods are in this phase.
                  type: integer
                  format: int32
                  minimum: 0
                succeeded: *pods
                failed: *pods
                conditions:
                  description: Scheduled, or Unschedulable with the cause. The later one holds.
                  type: array
                  items:
                    type: object
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      transitionID: {type: string}
                      lastTransitionTime: {type: string, format: date-time}

# A share of the cluster, in Volcano's API. A cluster that has Volcano's own definition can keep
# that one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: queues.scheduling.volcano.sh
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: scheduling.volcano.sh
  scope: Cluster
  names: {kind: Queue, plural: queues, shortNames: [q, queue-v1beta1]}
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources: {status: {}}
      # Volcano prints only the parent. The rest need `-o wide`, so that scripts read the same table.
      additionalPrinterColumns:
        - {name: PARENT, type: string, jsonPath: .spec.parent}
        - {name: STATE, type: string, jsonPath: .status.state, priority: 1}
        - {name: WEIGHT, type: integer, jsonPath: .spec.weight, priority: 1}
        - {name: AGE, type: date, jsonPath: .metadata.creationTimestamp, priority: 1}
      schema:
        openAPIV3Schema:
          description: A share of the cluster, which PodGroups draw on. Queues form a tree.
          type: object
          x-kubernetes-validations:
            - rule: >-
                !has(self.spec) || !has(self.spec.parent) || self.spec.parent == 'root' ||
                self.spec.parent != self.metadata.name
              message: spec.parent must not be the queue itself
          properties:
            spec:
              description: The size of the share, and how it is used.
              type: object
              properties:
                parent:
                  description: The queue whose share this one is part of. Unset means root.
                  type: string
                  maxLength: 253
                  pattern: '^[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$'
                weight:
                  description: Its size beside its siblings, when they compete.
                  type: integer
                  format: int32
                  minimum: 1
                  maximum: 65535
                  default: 1
                deserved:
                  description: Its share as amounts. What it uses above them is borrowed.
                  type: object
                  additionalProperties: &quantity
                    x-kubernetes-int-or-string: true
                    anyOf: [{type: integer}, {type: string}]
                    pattern: '^[-+]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?(\d+\.?\d*|\.\d+))?$'
                guarantee:
                  description: What other queues cannot borrow, even while it is idle.
                  type: object
                  properties:
                    resource: &amounts {type: object, additionalProperties: *quantity}
                capability:
                  description: The most that it may use, borrowing included.
                  type: object
                  additionalProperties: *quantity
                reclaimable:
                  description: Whether other queues may evict to get back what it has borrowed.
                  type: boolean
                priority:
                  description: A queue with a higher one is served first.
                  type: integer
                  format: int32
                  minimum: 0
                dequeueStrategy:
                  description: With fifo a blocked gang stops those behind it. With traverse they may pass.
                  type: string
                  enum: [fifo, traverse]
                  default: traverse
                affinity:
                  description: Where its pods go, by the node label volcano.sh/nodegroup-name.
                  type: object
                  properties:
                    nodeGroupAffinity:
                      description: The groups of nodes to use.
                      type: object
                      properties: &node-groups
                        requiredDuringSchedulingIgnoredDuringExecution: &names
                          type: array
                          items: {type: string}
                        preferredDuringSchedulingIgnoredDuringExecution: *names
                    nodeGroupAntiAffinity:
                      description: The groups of nodes to avoid.
                      type: object
                      properties: *node-groups
                type:
                  description: Kept for tools that span clusters. It has no effect on scheduling.
                  type: string
                  maxLength: 253
                extendClusters:
                  description: Kept for tools that span clusters. It has no effect on scheduling.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      weight: {type: integer, format: int32}
                      capacity: *amounts
            status:
              description: Whether it takes work, and how much it has.
              type: object
              properties:
                state:
                  description: >-
                    Only an Open queue admits gangs, and unset means Open. Closing is closed with
                    PodGroups left.
                  type: string
                  enum: [Open, Closing, Closed, Unknown]
                allocated:
                  description: What its pods hold.
                  type: object
                  additionalProperties: *quantity
                pending: &groups
                  description: How many of its PodGroups are in this phase.
                  type: integer
                  format: int32
                  minimum: 0
                inqueue: *groups
                running: *groups
                completed: *groups
                unknown: *groups
                reservation:
                  description: Nodes and amounts set aside for it.
                  type: object
                  properties: {nodes: *names, resource: *amounts}

# A gang of pods that runs to its end, in Volcano's API.
# A cluster that has Volcano's own definition can keep that one.
#
# The rules here are those that fit CEL's cost budget, which counts a task's rules once for each
# task that there could be. They also run at each write of the status, so those for rare fields are
# kept off the task itself. The controller and its webhook check these and the rest.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobs.batch.volcano.sh
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: batch.volcano.sh
  scope: Namespaced
  names: {kind: Job, plural: jobs, shortNames: [vcjob, vj]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: STATUS, type: string, jsonPath: .status.state.phase}
        - {name: minAvailable, type: integer, jsonPath: .status.minAvailable}
        - {name: RUNNINGS, type: integer, jsonPath: .status.running}
        - {name: AGE, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: QUEUE, type: string, jsonPath: .spec.queue, priority: 1}
      schema:
        openAPIV3Schema:
          description: Tasks whose pods start together, and what to do when they fail or finish.
          type: object
          required: [spec]
          properties:
            metadata: # The name becomes a label's value.
              type: object
              properties: {name: {type: string, maxLength: 63}}
            spec:
              description: The pods to run, and how.
              type: object
              required: [tasks]
              properties:
                schedulerName:
                  description: For pods whose template names none. Unset means the controller's.
                  type: string
                  maxLength: 63
                queue:
                  description: The Queue that is charged for its pods.
                  type: string
                  default: default
                  maxLength: 253
                  pattern: &subdomain '^[a-z\d]([-a-z\d]*[a-z\d])?(\.[a-z\d]([-a-z\d]*[a-z\d])?)*$'
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: job updates may not change the queue}
                priorityClassName:
                  description: For its PodGroup, and for pods whose template names none.
                  type: string
                  maxLength: 253
                  pattern: *subdomain
                minAvailable:
                  description: How many pods must fit at once. Unset or 0 means the sum over its tasks.
                  type: integer
                  format: int32
                  minimum: 0
                minSuccess:
                  description: It is complete as soon as this many pods have succeeded.
                  type: integer
                  format: int32
                  minimum: 1
                maxRetry:
                  description: It fails at this many restarts. 0 means the default.
                  type: integer
                  format: int32
                  minimum: 0
                  default: 3
                ttlSecondsAfterFinished:
                  description: How long it is kept after its end. Unset means for good.
                  type: integer
                  format: int32
                  minimum: 0
                runningEstimate:
                  description: How long it is expected to run, such as 1h30m.
                  type: string
                plugins:
                  description: Flags by plugin, such as svc, ssh or pytorch.
                  type: object
                  additionalProperties: &names {type: array, items: {type: string}}
                policies:
                  description: What to do on an event. The first match wins, after those of the task.
                  type: array
                  maxItems: 512
                  x-kubernetes-validations:
                    # In two halves, as the budget is for each rule.
                    - &pod-events-once
                      rule: >-
                        size(self) < 2 || ['PodFailed', 'PodEvicted', 'PodPending', '*'].all(e,
                          size(self.filter(p, has(p.event) && p.event == e || has(p.events) && e in p.events)) < 2)
                      message: duplicate event in two policies
                    - &other-events-once
                      rule: >-
                        size(self) < 2 || ['TaskCompleted', 'TaskFailed', 'Unknown', 'JobUpdated'].all(e,
                          size(self.filter(p, has(p.event) && p.event == e || has(p.events) && e in p.events)) < 2)
                      message: duplicate event in two policies
                    - &any-event-alone
                      rule: >-
                        !self.exists(p, has(p.event) && p.event == '*' || has(p.events) && '*' in p.events) ||
                        self.all(p, (!has(p.event) || p.event == '*') &&
                                    (!has(p.events) || p.events.all(e, e == '*')))
                      message: with the event * there may be no other event
                    - rule: >-
                        size(self) > 32 || self.all(p, !has(p.exitCode) ||
                          self.exists_one(q, has(q.exitCode) && q.exitCode == p.exitCode))
                      message: duplicate exitCode in two policies
                  items: &policy
                    type: object
                    x-kubernetes-validations:
                      - rule: has(self.exitCode) != (has(self.event) || has(self.events) && size(self.events) > 0)
                        message: needs either events or an exitCode, and not both
                      - rule: >-
                          has(self.exitCode) || has(self.action) && self.action in
                          ['AbortJob', 'CompleteJob', 'TerminateJob', 'ResumeJob', 'RestartJob',
                           'RestartTask', 'RestartPartition', 'RestartPod']
                        message: >-
                          invalid policy action: it must be AbortJob, CompleteJob, TerminateJob,
                          ResumeJob, RestartJob, RestartTask, RestartPartition or RestartPod
                    properties:
                      event: &event
                        description: An event to act on.
                        type: string
                        maxLength: 20
                        x-kubernetes-validations:
                          - rule: >-
                              self in ['*', 'PodFailed', 'PodEvicted', 'PodPending', 'TaskCompleted',
                                       'TaskFailed', 'Unknown', 'JobUpdated']
                            message: >-
                              invalid policy event: it must be *, PodFailed, PodEvicted, PodPending,
                              TaskCompleted, TaskFailed, Unknown or JobUpdated
                      events: {description: More events., type: array, maxItems: 8, items: *event}
                      exitCode:
                        description: In place of events, the code that a failed pod exits with.
                        type: integer
                        format: int32
                        x-kubernetes-validations:
                          - {rule: self != 0, message: 0 is not a valid error code}
                      action: {description: What to do., type: string}
                      timeout:
                        description: Act only if the cause is still there after this long, such as 90s.
                        type: string
                volumes:
                  description: Claims that are mounted in every pod's containers.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [mountPath]
                  items:
                    type: object
                    required: [mountPath]
                    x-kubernetes-validations:
                      - rule: has(self.volumeClaim) || has(self.volumeClaimName) && self.volumeClaimName != ''
                        message: needs either volumeClaim or volumeClaimName
                    properties:
                      mountPath: {type: string, minLength: 1, pattern: '^[^:]+$'}
                      volumeClaimName:
                        description: A claim that exists, or the one made from volumeClaim.
                        type: string
                        maxLength: 253
                      volumeClaim:
                        description: The spec of a claim to make, which the Job then owns.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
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
                tasks:
                  description: Its roles. Each has pods named <job>-<task>-<index>.
                  type: array
                  minItems: 1
                  maxItems: 1000
                  x-kubernetes-validations:
                    - rule: size(self) == size(oldSelf)
                      message: job updates may not add or remove tasks
                    # Comparing all pairs is over the budget, so the first eight stand for all.
                    - rule: >-
                        size(self) < 2 || [0, 1, 2, 3, 4, 5, 6, 7].all(i,
                          i >= size(self) || !has(self[i].name) ||
                          self.exists_one(t, has(t.name) && t.name == self[i].name))
                      message: duplicated task name
                  items:
                    type: object
                    x-kubernetes-validations:
                      - rule: >-
                          !has(self.minAvailable) ||
                          self.minAvailable <= (has(self.replicas) ? self.replicas : 0)
                        message: "'minAvailable' is greater than 'replicas'"
                    properties:
                      name:
                        description: Unset means default<position>.
                        type: string
                        maxLength: 63
                        pattern: '^[a-z\d]([-a-z\d]*[a-z\d])?$'
                      replicas:
                        description: How many pods it has.
                        type: integer
                        format: int32
                        minimum: 0
                      minAvailable:
                        description: How many of them the gang needs. Unset means all.
                        type: integer
                        format: int32
                        minimum: 0
                      maxRetry:
                        description: The restarts of its containers that raise TaskFailed. Unset means 3.
                        type: integer
                        format: int32
                        minimum: 0
                      template:
                        description: The metadata and spec of its pods.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      policies:
                        description: What to do on an event of its own pods. The first match wins.
                        type: array
                        maxItems: 32
                        x-kubernetes-validations: [*pod-events-once, *other-events-once, *any-event-alone]
                        items: *policy
                      dependsOn:
                        description: Its pods are made once other tasks are ready or done.
                        type: object
                        properties:
                          name: *names
                          iteration:
                            description: With any, one of them is enough. Otherwise it takes all.
                            type: string
                      topologyPolicy:
                        description: The NUMA policy that its pods are annotated with.
                        type: string
                        enum: [none, best-effort, restricted, single-numa-node]
                      partitionPolicy:
                        description: Splits its pods, by index, into smaller gangs.
                        type: object
                        required: [totalPartitions, partitionSize]
                        properties:
                          totalPartitions: {type: integer, format: int32, minimum: 1}
                          partitionSize: {type: integer, format: int32, minimum: 1}
                          minPartitions:
                            description: How many of them must fit for the Job to start.
                            type: integer
                            format: int32
                            minimum: 0
                            default: 0
                          networkTopology: *topology
            status:
              description: Written by the controller.
              type: object
              properties:
                state:
                  description: Its phase, and why and when it got there.
                  type: object
                  properties:
                    phase:
                      type: string
                      enum: [Pending, Running, Restarting, Aborting, Aborted, Completing, Completed,
                             Terminating, Terminated, Failed]
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: &time {type: string, format: date-time}
                conditions:
                  description: The phases that it has been in, the latest last.
                  type: array
                  items:
                    type: object
                    required: [status]
                    properties: {status: {type: string}, lastTransitionTime: *time}
                pending: &pods
                  description: How many of its pods are in this state.
                  type: integer
                  format: int32
                  minimum: 0
                running: *pods
                succeeded: *pods
                failed: *pods
                terminating: *pods
                unknown: *pods
                taskStatusCount:
                  description: How many pods each task has in each phase.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      phase: {type: object, additionalProperties: {type: integer, format: int32}}
                minAvailable:
                  description: The size of its gang.
                  type: integer
                  format: int32
                  minimum: 0
                retryCount:
                  description: How often it has been restarted.
                  type: integer
                  format: int32
                  minimum: 0
                version:
                  description: Grows whenever all its pods are stopped. Older pods trigger no policy.
                  type: integer
                  format: int32
                  minimum: 0
                runningDuration:
                  description: The time from its creation to its last change of phase.
                  type: string
                controlledResources:
                  description: The plugins and claims that have been set up for it.
                  type: object
                  additionalProperties: {type: string}

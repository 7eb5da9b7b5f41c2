# Jobs that wait for each other, in Volcano's API.
# A cluster that has Volcano's own definition can keep that one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobflows.flow.volcano.sh
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: flow.volcano.sh
  scope: Namespaced
  names: {kind: JobFlow, plural: jobflows, shortNames: [jf]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Status, type: string, jsonPath: .status.state.phase}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Runs JobTemplates, each once those that it depends on have completed.
          type: object
          properties:
            spec:
              description: The steps, and what becomes of their Jobs.
              type: object
              properties:
                jobRetainPolicy:
                  description: With delete its Jobs are removed once all have completed.
                  type: string
                  enum: [retain, delete]
                flows:
                  description: The steps. Each becomes the Job <flow>-<template>.
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {description: A JobTemplate., type: string, minLength: 1}
                      patch:
                        description: Changes to the template, for this step alone.
                        type: object
                        properties:
                          # No defaults here, as they would override what the template says.
                          jobSpec: {type: object, x-kubernetes-preserve-unknown-fields: true}
                      dependsOn:
                        description: The steps that must complete first.
                        type: object
                        properties:
                          targets: &names {type: array, items: {type: string}}
                          probe:
                            description: Kept for Volcano's clients. It has no effect.
                            type: object
                            properties:
                              httpGetList:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    taskName: &task {type: string, maxLength: 253}
                                    port: &port {type: integer, minimum: 0, maximum: 65535}
                                    path: {type: string}
                                    httpHeader:
                                      type: object
                                      required: [name, value]
                                      properties: {name: {type: string}, value: {type: string}}
                              tcpSocketList:
                                type: array
                                items:
                                  type: object
                                  required: [port]
                                  properties: {taskName: *task, port: *port}
                              taskStatusList:
                                type: array
                                items:
                                  type: object
                                  properties: {taskName: *task, phase: {type: string, maxLength: 63}}
            status:
              description: Written by the controller.
              type: object
              properties:
                state:
                  description: How the flow as a whole stands.
                  type: object
                  properties:
                    phase: {type: string, enum: [Pending, Running, Succeed, Failed, Terminating]}
                pendingJobs: *names
                runningJobs: *names
                completedJobs: *names
                failedJobs: *names
                terminatedJobs: *names
                unKnowJobs: *names
                jobStatusList:
                  description: Each Job's phase, and the phases that it has been in.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      state: {type: string}
                      startTimestamp: &time {type: string, format: date-time}
                      endTimestamp: *time
                      restartCount: {type: integer, format: int32, minimum: 0}
                      runningHistories:
                        type: array
                        items:
                          type: object
                          properties:
                            state: {type: string}
                            startTimestamp: *time
                            endTimestamp: *time
                conditions:
                  description: Each Job's phase and counts of pods, by its name.
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      phase: {type: string}
                      createTime: *time
                      runningDuration: {type: string}
                      taskStatusCount:
                        type: object
                        additionalProperties:
                          type: object
                          properties:
                            phase: {type: object, additionalProperties: {type: integer, format: int32}}

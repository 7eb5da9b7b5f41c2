# Jobs on a schedule, in Volcano's API.
# A cluster that has Volcano's own definition can keep that one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cronjobs.batch.volcano.sh
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: batch.volcano.sh
  scope: Namespaced
  names: {kind: CronJob, plural: cronjobs, shortNames: [cronvcjob, cronvj]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: Makes a Job at each time of a schedule.
          type: object
          required: [spec]
          properties:
            metadata: # Its Jobs' names are up to 11 characters longer.
              type: object
              properties: {name: {type: string, maxLength: 52}}
            spec:
              description: When to run, and what.
              type: object
              required: [schedule, jobTemplate]
              properties:
                schedule:
                  description: Five cron fields, or a shorthand such as @hourly.
                  type: string
                  minLength: 1
                  x-kubernetes-validations:
                    - rule: "!self.contains('TZ')"
                      message: must not contain TZ or CRON_TZ, as the zone belongs in timeZone
                timeZone:
                  description: The IANA zone that the schedule is in. Unset means the controller's.
                  type: string
                  minLength: 1
                  maxLength: 253
                  x-kubernetes-validations:
                    - rule: self.lowerAscii() != 'local'
                      message: must be a zone of the IANA database, and not Local
                concurrencyPolicy:
                  description: Whether a Job that is due joins, yields to or replaces those that run.
                  type: string
                  enum: [Allow, Forbid, Replace]
                  default: Allow
                startingDeadlineSeconds:
                  description: How late a Job may still be made.
                  type: integer
                  format: int64
                  minimum: 0
                suspend:
                  description: Makes no more Jobs. Those that run go on.
                  type: boolean
                  default: false
                successfulJobsHistoryLimit:
                  description: How many completed Jobs are kept.
                  type: integer
                  format: int32
                  minimum: 0
                  default: 3
                failedJobsHistoryLimit:
                  description: How many failed Jobs are kept.
                  type: integer
                  format: int32
                  minimum: 0
                  default: 1
                jobTemplate:
                  description: The metadata and spec of its Jobs, which are checked when one is made.
                  type: object
                  properties:
                    metadata: {type: object, x-kubernetes-preserve-unknown-fields: true}
                    spec:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        queue: {type: string, default: default}
                        maxRetry: {type: integer, format: int32, default: 3}
            status:
              description: Written by the controller.
              type: object
              properties:
                active:
                  description: Its Jobs that have not ended.
                  type: array
                  items:
                    type: object
                    x-kubernetes-map-type: atomic
                    properties:
                      apiVersion: {type: string}
                      kind: {type: string}
                      namespace: {type: string}
                      name: {type: string}
                      uid: {type: string}
                      resourceVersion: {type: string}
                      fieldPath: {type: string}
                lastScheduleTime:
                  description: When its latest Job was due.
                  type: string
                  format: date-time
                lastSuccessfulTime:
                  description: When one of its Jobs last completed.
                  type: string
                  format: date-time

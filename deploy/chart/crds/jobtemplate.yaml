# A Job for JobFlows to run, in Volcano's API.
# A cluster that has Volcano's own definition can keep that one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobtemplates.flow.volcano.sh
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: flow.volcano.sh
  scope: Namespaced
  names: {kind: JobTemplate, plural: jobtemplates, shortNames: [jt]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          description: A Job that does not run until a JobFlow names it.
          type: object
          properties:
            spec:
              description: A Job's spec, which is checked when a Job is made from it.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                queue: {type: string, default: default}
                maxRetry: {type: integer, format: int32, default: 3}
            status:
              description: Written by the controller.
              type: object
              properties:
                jobDependsOnList:
                  description: The Jobs that were made from it.
                  type: array
                  items: {type: string}

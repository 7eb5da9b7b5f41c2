# An order to a Job or a Queue, in Volcano's API.
# A cluster that has Volcano's own definition can keep that one.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: commands.bus.volcano.sh
  annotations: {helm.sh/resource-policy: keep}
spec:
  group: bus.volcano.sh
  scope: Namespaced
  names: {kind: Command, plural: commands}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: An action to take once. The controller deletes the Command that it takes up.
          type: object
          properties:
            action:
              description: One of a policy's actions for a Job. OpenQueue or CloseQueue for a Queue.
              type: string
            target:
              description: The Job or Queue, as an owner reference names it.
              type: object
              x-kubernetes-map-type: atomic
              required: [apiVersion, kind, name, uid]
              properties:
                apiVersion: {type: string}
                kind: {type: string}
                name: {type: string}
                uid: {type: string}
                controller: {type: boolean}
                blockOwnerDeletion: {type: boolean}
            reason: {description: Why in one word., type: string}
            message: {description: Why in a sentence., type: string}

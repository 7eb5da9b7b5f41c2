# Gives allot the API server's priority levels that kube-scheduler and kube-controller-manager have,
# so that a burst of binds or of new pods cannot starve a Lease.
# Before Kubernetes 1.29 the version is v1beta2.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: allot-leader-election
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 210
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: allot-scheduler, namespace: allot-system}
        - kind: ServiceAccount
          serviceAccount: {name: allot-controller, namespace: allot-system}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: ["*"]
          namespaces: [allot-system]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: allot-scheduler
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 810
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount: {name: allot-scheduler, namespace: allot-system}
        - kind: ServiceAccount
          serviceAccount: {name: allot-controller, namespace: allot-system}
      resourceRules:
        - apiGroups: ["*"]
          resources: ["*"]
          verbs: ["*"]
          namespaces: ["*"]
          clusterScope: true

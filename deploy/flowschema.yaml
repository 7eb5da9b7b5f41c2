# Gives allot the priority levels of kube-scheduler and kube-controller-manager, so that a
# burst of writes cannot starve a Lease. Before Kubernetes 1.29 the version is v1beta2.
# `make manifests` writes this from chart/templates/flowschema.yaml, for allot-system.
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
        - kind: ServiceAccount
          serviceAccount: {name: allot-operator, namespace: allot-system}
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
        - kind: ServiceAccount
          serviceAccount: {name: allot-operator, namespace: allot-system}
      resourceRules:
        - apiGroups: ["*"]
          resources: ["*"]
          verbs: ["*"]
          namespaces: ["*"]
          clusterScope: true

# The least that `allot operator` needs. Kubernetes lets it give only what it has, so it
# also holds the rights of its operands.
# `make manifests` writes this from chart/templates/operator-rbac.yaml, for allot-system.
apiVersion: v1
kind: Namespace
metadata:
  name: allot-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allot-operator
  namespace: allot-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allot-operator
rules:
  - apiGroups: [nvidia.com]
    resources: [clusterpolicies, nvidiadrivers]
    verbs: [get, list, watch]
  - apiGroups: [nvidia.com]
    resources: [clusterpolicies/status, nvidiadrivers/status]
    verbs: [patch]
  - apiGroups: [nvidia.com]
    resources: [clusterpolicies/finalizers, nvidiadrivers/finalizers]
    verbs: [update] # For owner references.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods/eviction, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [allot-system]
    verbs: [patch] # For psa.enabled.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch, create, patch, delete]
  # Only for operands.
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [daemonsets], verbs: [get]}
  - {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allot-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allot-operator}
subjects:
  - {kind: ServiceAccount, name: allot-operator, namespace: allot-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allot-operator
  namespace: allot-system
rules:
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts, services, configmaps]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [servicemonitors]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete] # It deletes old drivers. Validators create pods.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list, watch, create, patch]
  # Only for operands.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, update]}
  - {apiGroups: [nfd.k8s-sigs.io], resources: [nodefeatures], verbs: [get, list, watch, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allot-operator
  namespace: allot-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: allot-operator}
subjects:
  - {kind: ServiceAccount, name: allot-operator, namespace: allot-system}

# The least that `allot agent` needs.
# `make manifests` writes this from chart/templates/agent-rbac.yaml, for allot-system.
apiVersion: v1
kind: Namespace
metadata:
  name: allot-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allot-agent
  namespace: allot-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allot-agent
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch] # The patch is for its node's inventory and labels.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch] # Only for aliyun.com/gpu-mem, whose nodes count their cards there.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch] # The patch marks a pod as served.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allot-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allot-agent}
subjects:
  - {kind: ServiceAccount, name: allot-agent, namespace: allot-system}

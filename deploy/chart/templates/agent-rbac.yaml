{{- if include "allot.runsAgent" . }}
{{ include "allot.account" (list . "agent") }}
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
{{- end }}

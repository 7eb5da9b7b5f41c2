# The least that `allot scheduler --leader-elect` needs.
# `make manifests` writes this from chart/templates/scheduler-rbac.yaml, for allot-system.
apiVersion: v1
kind: Namespace
metadata:
  name: allot-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allot-scheduler
  namespace: allot-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allot-scheduler
rules:
  - apiGroups: [""]
    resources: [namespaces, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch, patch] # The patch is for HAMi's node lock.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list, watch, patch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [pods/binding, events]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, list, watch, patch] # The patch is for its status, which is no subresource.
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list, watch, create] # To make `root` and `default` when they are missing.
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/status]
    verbs: [patch]
  - apiGroups: [topology.volcano.sh]
    resources: [hypernodes]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # A pod's owner can make it part of a gang, by an annotation.
  - apiGroups: [apps]
    resources: [replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  # To publish the webhook's own certificate.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [allot]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allot-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allot-scheduler}
subjects:
  - {kind: ServiceAccount, name: allot-scheduler, namespace: allot-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allot-scheduler
  namespace: allot-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, list, watch, patch]
---
# For gpushare's lists of unhealthy cards. Without it, allot does without those.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allot-scheduler
  namespace: kube-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allot-scheduler
  namespace: allot-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: allot-scheduler}
subjects:
  - {kind: ServiceAccount, name: allot-scheduler, namespace: allot-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allot-scheduler
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: allot-scheduler}
subjects:
  - {kind: ServiceAccount, name: allot-scheduler, namespace: allot-system}

# The least that `allot controller --leader-elect` needs.
# `make manifests` writes this from chart/templates/controller-rbac.yaml, for allot-system.
apiVersion: v1
kind: Namespace
metadata:
  name: allot-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: allot-controller
  namespace: allot-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: allot-controller
rules:
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [batch.volcano.sh]
    resources: [cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs/status, cronjobs/status]
    verbs: [patch]
  # Some clusters ask for this of whoever writes an owner reference that blocks deletion.
  - apiGroups: [batch.volcano.sh]
    resources: [jobs/finalizers, cronjobs/finalizers]
    verbs: [update]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows]
    verbs: [get, list, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobtemplates]
    verbs: [list, watch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows/status, jobtemplates/status]
    verbs: [patch]
  - apiGroups: [flow.volcano.sh]
    resources: [jobflows/finalizers]
    verbs: [update]
  - apiGroups: [bus.volcano.sh]
    resources: [commands]
    verbs: [get, list, watch, delete]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [get, list, watch, patch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list, watch, create]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # What the plugins of Jobs make. None of these kinds is listed or watched.
  - apiGroups: [""]
    resources: [services]
    verbs: [get, create, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, create, patch, delete]
  # To publish the webhook's own certificate.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [allot-controller]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: allot-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: allot-controller}
subjects:
  - {kind: ServiceAccount, name: allot-controller, namespace: allot-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allot-controller
  namespace: allot-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: allot-controller
  namespace: allot-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: allot-controller}
subjects:
  - {kind: ServiceAccount, name: allot-controller, namespace: allot-system}

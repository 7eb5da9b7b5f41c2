{{/* Names are fixed, as a cluster has one allot. "A role" below is (list $ "scheduler"). */}}

{{- define "allot.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Takes a role's name. */}}
{{- define "allot.labels" -}}
{app.kubernetes.io/name: allot, app.kubernetes.io/component: {{ . }}}
{{- end }}

{{/* Not empty if the cluster has the version or a later one. Takes (list $ "1.30"). */}}
{{- define "allot.since" -}}
{{ if semverCompare (printf ">=%s.0-0" (last .)) (first .).Capabilities.KubeVersion.Version }}yes{{ end }}
{{- end }}

{{/* Not empty if the chart runs the agents, and not the operator. */}}
{{- define "allot.runsAgent" -}}
{{ if and .Values.agent.enabled (not .Values.operator.enabled) }}yes{{ end }}
{{- end }}

{{/* As a JSON list, with the default first. */}}
{{- define "allot.schedulerNames" -}}
{{- $names := list .Values.defaultSchedulerName }}
{{- range $name, $isOn := .Values.schedulerNames }}
{{- if $isOn }}{{ $names = append $names $name }}{{ end }}
{{- end }}
{{- uniq $names | toJson }}
{{- end }}

{{/* A map of flags, as the items of `args`. */}}
{{- define "allot.args" -}}
{{- range $name, $given := . }}
{{- range kindIs "slice" $given | ternary $given (list $given) }}
{{- if not (kindIs "invalid" .) }}
- {{ printf "--%s=%s" $name (kindIs "string" . | ternary . (toJson .)) | toJson }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* A role's ServiceAccount, bound to the ClusterRole of the same name. */}}
{{- define "allot.account" -}}
{{- $namespace := (first .).Release.Namespace | quote }}
{{- $name := print "allot-" (last .) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $namespace }}}
{{- end }}

{{/* Binds a role's ServiceAccount to the Role of the same name. */}}
{{- define "allot.localBinding" -}}
{{- $namespace := (first .).Release.Namespace | quote }}
{{- $name := print "allot-" (last .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $namespace }}}
{{- end }}

{{/* A role's right to its Lease. */}}
{{- define "allot.leaseRights" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: allot-{{ last . }}
  namespace: {{ quote (first .).Release.Namespace }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, list, watch, patch]
---
{{ include "allot.localBinding" . }}
{{- end }}

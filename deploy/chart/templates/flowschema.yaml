{{- define "allot.leaders" -}}
{{- range list "scheduler" "controller" "operator" }}
- kind: ServiceAccount
  serviceAccount: {name: allot-{{ . }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}

{{- if .Values.flowSchemas }}
{{- $version := "v1beta2" }}
{{- if include "allot.since" (list . "1.26") }}{{ $version = "v1beta3" }}{{ end }}
{{- if include "allot.since" (list . "1.29") }}{{ $version = "v1" }}{{ end }}
apiVersion: flowcontrol.apiserver.k8s.io/{{ $version }}
kind: FlowSchema
metadata:
  name: allot-leader-election
spec:
  priorityLevelConfiguration: {name: leader-election}
  matchingPrecedence: 210
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: {{- include "allot.leaders" . | trim | nindent 8 }}
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: ["*"]
          namespaces: [{{ quote .Release.Namespace }}]
---
apiVersion: flowcontrol.apiserver.k8s.io/{{ $version }}
kind: FlowSchema
metadata:
  name: allot-scheduler
spec:
  priorityLevelConfiguration: {name: workload-high}
  matchingPrecedence: 810
  distinguisherMethod: {type: ByNamespace}
  rules:
    - subjects: {{- include "allot.leaders" . | trim | nindent 8 }}
      resourceRules:
        - apiGroups: ["*"]
          resources: ["*"]
          verbs: ["*"]
          namespaces: ["*"]
          clusterScope: true
{{- end }}

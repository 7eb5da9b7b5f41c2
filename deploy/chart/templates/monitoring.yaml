{{- $monitoring := .Values.monitoring }}
{{- range $role := list "scheduler" "controller" "agent" "operator" }}
{{- $isOperand := and (eq $role "agent") $.Values.operator.enabled }}
{{- if or (get $.Values $role).enabled $isOperand }}
---
apiVersion: v1
kind: Service
metadata:
  name: allot-{{ $role }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ include "allot.labels" $role }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true # One that is not ready has the most to tell.
  selector: {{ $isOperand | ternary "{app.kubernetes.io/name: allot-agent}" (include "allot.labels" $role) }}
  ports:
    - {name: metrics, port: {{ eq $role "agent" | ternary 9400 8080 }}, targetPort: metrics}
{{- if $monitoring.serviceMonitors }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: allot-{{ $role }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{ toJson $monitoring.labels }}
spec:
  selector: {matchLabels: {{ include "allot.labels" $role }}}
  endpoints:
    - port: metrics
      interval: {{ $monitoring.interval }}
      honorLabels: true # A series' namespace and pod are a tenant's, and not allot's own.
{{- end }}
{{- end }}
{{- end }}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: allot
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson $monitoring.labels }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: allot-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {{ toJson $monitoring.dashboardLabels }}
data:
  allot.json: {{ .Files.Get "files/grafana.json" | toJson }}
{{- end }}

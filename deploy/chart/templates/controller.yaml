{{- if .Values.controller.enabled }}
{{- $flags := dict "scheduler-name" .Values.defaultSchedulerName }}
{{ include "allot.replicas" (dict "root" . "role" "controller" "flags" $flags) }}
{{- end }}

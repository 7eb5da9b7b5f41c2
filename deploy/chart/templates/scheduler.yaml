{{- if .Values.scheduler.enabled }}
{{- $flags := dict "scheduler-name" (include "allot.schedulerNames" . | fromJsonArray) }}
{{- if .Values.deviceConfig }}
{{- $_ := set $flags "device-config-file" "/etc/allot/device-config.yaml" }}
{{- end }}
{{- if .Values.scheduler.conf }}
{{- $_ := set $flags "scheduler-conf" "/etc/allot/scheduler.conf" }}
{{- end }}
{{ include "allot.replicas" (dict "root" . "role" "scheduler" "flags" $flags "config" true) }}
{{- end }}

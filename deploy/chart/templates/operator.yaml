{{- if .Values.operator.enabled }}
{{- $flags := dict "namespace" .Release.Namespace "image" (include "allot.image" .) }}
{{ include "allot.replicas" (dict "root" . "role" "operator" "flags" $flags) }}
{{- with .Values.operator.clusterPolicy }}
{{- if .create }}
---
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: {{ quote .name }}
  annotations:
    # It owns the driver's pods, and running work needs those.
    helm.sh/resource-policy: keep
{{- $spec := deepCopy .spec }}
{{- with $.Values.image.pullSecrets }}
{{- /* The agent and the detector have allot's image, and the device plugin's secrets. */}}
{{- $spec = merge $spec (dict "devicePlugin" (dict "imagePullSecrets" .)) }}
{{- end }}
spec: {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

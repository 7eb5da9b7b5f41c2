{{/*
A role's pod template. It takes a dict of:
  root, role   the chart's context, and the role's name
  flags        the chart's own, which the role's `flags` override
  config       whether it mounts the ConfigMap, and restarts when the device config changes
  container    further fields of its container, and
  pod          of its spec. The user's lists are added to these, and other values replace them.
*/}}
{{- define "allot.pod" -}}
{{- $root := .root }}
{{- $values := get $root.Values .role }}
{{- $flags := dict "listen" ":8080" "log-level" $root.Values.logLevel "log-format" $root.Values.logFormat }}
{{- range list .flags $values.flags }}
{{- range $name, $value := . }}{{ $_ := set $flags $name $value }}{{ end }}
{{- end }}
{{- $annotations := deepCopy ($values.podAnnotations | default dict) }}
{{- $env := concat (.container.env | default list) ($values.env | default list) }}
{{- $mounts := concat (.container.volumeMounts | default list) ($values.volumeMounts | default list) }}
{{- $volumes := concat (.pod.volumes | default list) ($values.volumes | default list) }}
{{- if .config }}
{{- $_ := set $annotations "allot.dev/device-config" (sha256sum $root.Values.deviceConfig) }}
{{- $mounts = append $mounts (dict "name" "config" "mountPath" "/etc/allot" "readOnly" true) }}
{{- $volumes = append $volumes (dict "name" "config" "configMap" (dict "name" "allot")) }}
{{- end -}}
metadata:
  labels: {{ include "allot.labels" .role }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: allot-{{ .role }}
  enableServiceLinks: false
  {{- with $root.Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
  {{- with get $values $field | default (get $.pod $field) }}
  {{ $field }}: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  containers:
    - name: {{ .role }}
      image: {{ include "allot.image" $root | quote }}
      imagePullPolicy: {{ $root.Values.image.pullPolicy }}
      command: [allot, {{ .role }}]
      args: {{- include "allot.args" $flags | trim | nindent 8 }}
      ports:
        - {name: metrics, containerPort: {{ splitList ":" $flags.listen | last | int }}}
        {{- if $values.webhook }}
        - {name: webhook, containerPort: 8443}
        {{- end }}
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 5
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 5
        failureThreshold: 6
      {{- if and $values.webhook (include "allot.since" (list $root "1.30")) }}
      # The webhook answers until the API servers have heard that this pod is leaving.
      lifecycle:
        preStop: {sleep: {seconds: 2}}
      {{- end }}
      terminationMessagePolicy: FallbackToLogsOnError
      securityContext: {{- toYaml .container.securityContext | nindent 8 }}
      {{- range $field, $value := dict "env" $env "resources" $values.resources "volumeMounts" $mounts }}
      {{- with $value }}
      {{ $field }}: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
  {{- with $volumes }}
  volumes: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The `container` and `pod` of a role that needs nothing of its node. Takes the role's name. */}}
{{- define "allot.unprivileged" -}}
container:
  securityContext:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
pod:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm:
            topologyKey: kubernetes.io/hostname
            labelSelector: {matchLabels: {{ include "allot.labels" . }}}
{{- end }}

{{/* Replicas of which one leads. Takes root, role, flags and config, as above. */}}
{{- define "allot.replicas" -}}
{{- $values := get .root.Values .role }}
{{- $_ := set .flags "leader-elect" true }}
{{- if $values.webhook }}{{ $_ := set .flags "webhook-listen" ":8443" }}{{ end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: allot-{{ .role }}
  namespace: {{ quote .root.Release.Namespace }}
  labels: {{ include "allot.labels" .role }}
spec:
  replicas: {{ $values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}
  selector: {matchLabels: {{ include "allot.labels" .role }}}
  template: {{- include "allot.pod" (merge (include "allot.unprivileged" .role | fromYaml) .) | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: allot-{{ .role }}
  namespace: {{ quote .root.Release.Namespace }}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {{ include "allot.labels" .role }}}
{{- end }}

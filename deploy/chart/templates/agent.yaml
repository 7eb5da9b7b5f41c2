{{- define "allot.privileged" -}}
container:
  securityContext: {privileged: true, runAsUser: 0, runAsGroup: 0, readOnlyRootFilesystem: true}
  env:
    - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
  volumeMounts:
    - {name: driver, mountPath: /driver-root, readOnly: true, mountPropagation: HostToContainer}
    - {name: device-plugins, mountPath: /var/lib/kubelet/device-plugins}
    - {name: pod-resources, mountPath: /var/lib/kubelet/pod-resources, readOnly: true}
    - {name: state, mountPath: {{ quote .state }}}
pod:
  nodeSelector: {allot.dev/run-agent: "true"}
  volumes:
    - {name: driver, hostPath: {path: {{ quote .driverRoot }}}}
    - {name: device-plugins, hostPath: {path: {{ quote .devicePlugins }}, type: Directory}}
    - {name: pod-resources, hostPath: {path: {{ quote .podResources }}, type: Directory}}
    - {name: state, hostPath: {path: {{ quote .state }}, type: DirectoryOrCreate}}
{{- end }}

{{- if include "allot.runsAgent" . }}
{{- $paths := .Values.agent.hostPaths }}
{{- $flags := dict "listen" ":9400" "nvidia-driver-root" "/driver-root" "state-dir" $paths.state }}
{{- if .Values.deviceConfig }}
{{- $_ := set $flags "config-file" "/etc/allot/device-config.yaml" }}
{{- end }}
{{- if .Values.agent.nodeConfig }}
{{- $_ := set $flags "node-config-file" "/etc/allot/config.json" }}
{{- end }}
{{- $pod := dict "root" . "role" "agent" "flags" $flags "config" true }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: allot-agent
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "allot.labels" "agent" }}
spec:
  updateStrategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 10%} # A node must never have two.
  selector: {matchLabels: {{ include "allot.labels" "agent" }}}
  template: {{- include "allot.pod" (merge (include "allot.privileged" $paths | fromYaml) $pod) | nindent 4 }}
{{- end }}

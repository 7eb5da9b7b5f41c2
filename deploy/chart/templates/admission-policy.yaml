{{/* Annotations that say which cards a pod has. Receipts are those that its node's plugin rewrites. */}}
{{- define "allot.receiptKeys" -}}
'^(hami[.]io/(.+-devices-to-allocate|bind-phase|vgpu-mig-allocations)' +
'|volcano[.]sh/(devices-to-allocate|bind-phase|predicate-time)' +
'|ALIYUN_COM_GPU_MEM_(ASSIGNED|ASSUME_TIME)|predicate-time)$'
{{- end }}
{{- define "allot.recordKeys" -}}
'^(allot[.]dev/granted-to|hami[.]io/(.+-devices-allocated|bind-time|vgpu-(node|time))' +
'|volcano[.]sh/(vgpu-(ids-new|node|time)|bind-time|gpu-index)' +
'|ALIYUN_COM_GPU_MEM_(IDX|POD|DEV)|huawei[.]com/Ascend[0-9][0-9A-Z-]*)$'
{{- end }}

{{/* Variables for "annotations" or "labels". The last lists the keys that are set, changed or removed. */}}
{{- define "allot.changes" -}}
- name: new_{{ . }}
  expression: object.metadata.?{{ . }}.orValue({})
- name: old_{{ . }}
  expression: "oldObject == null ? {} : oldObject.metadata.?{{ . }}.orValue({})"
- name: changed_{{ . }}
  expression: >-
    variables.new_{{ . }}.filter(key, !(key in variables.old_{{ . }}) ||
      variables.old_{{ . }}[key] != variables.new_{{ . }}[key]) +
    variables.old_{{ . }}.filter(key, !(key in variables.new_{{ . }}))
{{- end }}

{{- with .Values.admissionPolicy }}
{{- if and .enabled (include "allot.since" (list $ "1.30")) }}
{{- $own := printf "system:serviceaccount:%s:allot-" $.Release.Namespace }}
{{- $plugins := list (print $own "agent") }}
{{- range .plugins }}
{{- if . }}{{ $plugins = append $plugins (print "system:serviceaccount:" (replace "/" ":" .)) }}{{ end }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allot-grants
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A Binding's annotations are copied to its pod, and a write to a status can change them too.
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status, pods/binding, bindings]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: not-by-a-scheduler
      expression: >-
        !(request.userInfo.username in {{ prepend .granters (print $own "scheduler") | toJson }})
    - name: annotations-differ
      expression: >-
        object.metadata.?annotations.orValue({}) !=
        (oldObject == null ? {} : oldObject.metadata.?annotations.orValue({}))
  variables:
    {{- include "allot.changes" "annotations" | nindent 4 }}
    - name: is_plugin
      expression: >-
        oldObject != null && has(oldObject.spec.nodeName) &&
        request.userInfo.username in {{ toJson $plugins }}
    - name: forged
      expression: >-
        variables.changed_annotations.filter(key, key.matches(
        {{- include "allot.recordKeys" . | nindent 10 }}
        ) || !variables.is_plugin && key.matches(
        {{- include "allot.receiptKeys" . | nindent 10 }}))
  validations:
    - expression: size(variables.forged) == 0
      reason: Forbidden
      messageExpression: >-
        'the annotation ' + variables.forged[0] + ' is part of a grant of cards, which only allot may write. ' +
        (oldObject == null ? 'Leave it out' : 'Leave it as it is')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: allot-own-node
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [nodes, nodes/status, pods, pods/status]
        operations: [UPDATE]
  matchConditions:
    - name: by-an-agent-or-a-detector
      expression: >-
        request.userInfo.username in {{ list (print $own "agent") (print $own "detector") | toJson }}
  variables:
    {{- include "allot.changes" "annotations" | nindent 4 }}
    {{- include "allot.changes" "labels" | nindent 4 }}
    - name: is_pod
      expression: request.resource.resource == 'pods'
    - name: own_node
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
  validations:
    - expression: variables.own_node != ''
      reason: Forbidden
      message: this token names no node. Use one that is bound to a pod or a node
    - expression: >-
        variables.own_node == (variables.is_pod ? oldObject.spec.?nodeName.orValue('') : oldObject.metadata.name)
      reason: Forbidden
      messageExpression: "'this token is for node ' + variables.own_node + ' and its pods only'"
    - expression: >-
        object.spec == oldObject.spec &&
        object.metadata.?ownerReferences.orValue([]) == oldObject.metadata.?ownerReferences.orValue([]) &&
        object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([])
      reason: Forbidden
      message: this account may change no spec, owners or finalizers
    - expression: >-
        variables.is_pod || variables.changed_labels.all(key, key == 'allot.dev/detected' ||
          key.startsWith('nvidia.com/') || key.startsWith('feature.node.kubernetes.io/'))
      reason: Forbidden
      message: this account may change only the labels that describe a node's hardware
    - expression: >-
        !variables.is_pod || size(variables.changed_labels) == 0 &&
        variables.changed_annotations.all(key, key.matches(
        {{- include "allot.receiptKeys" . | nindent 10 }}))
      reason: Forbidden
      message: this account may only mark a pod as served
{{- range list "allot-grants" "allot-own-node" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
spec:
  policyName: {{ . }}
  validationActions: {{ toJson $.Values.admissionPolicy.actions }}
{{- end }}
{{- end }}
{{- end }}

# Guards grants of cards, and confines each agent to its node. It needs Kubernetes 1.30.
# Read docs/security.md first: this form lets no other device plugin mark a pod as served.
# `make manifests` writes this from chart/templates/admission-policy.yaml, for allot-system.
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
        !(request.userInfo.username in ["system:serviceaccount:allot-system:allot-scheduler"])
    - name: annotations-differ
      expression: >-
        object.metadata.?annotations.orValue({}) !=
        (oldObject == null ? {} : oldObject.metadata.?annotations.orValue({}))
  variables:
    - name: new_annotations
      expression: object.metadata.?annotations.orValue({})
    - name: old_annotations
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
    - name: changed_annotations
      expression: >-
        variables.new_annotations.filter(key, !(key in variables.old_annotations) ||
          variables.old_annotations[key] != variables.new_annotations[key]) +
        variables.old_annotations.filter(key, !(key in variables.new_annotations))
    - name: is_plugin
      expression: >-
        oldObject != null && has(oldObject.spec.nodeName) &&
        request.userInfo.username in ["system:serviceaccount:allot-system:allot-agent"]
    - name: forged
      expression: >-
        variables.changed_annotations.filter(key, key.matches(
          '^(allot[.]dev/granted-to|hami[.]io/(.+-devices-allocated|bind-time|vgpu-(node|time))' +
          '|volcano[.]sh/(vgpu-(ids-new|node|time)|bind-time|gpu-index)' +
          '|ALIYUN_COM_GPU_MEM_(IDX|POD|DEV)|huawei[.]com/Ascend[0-9][0-9A-Z-]*)$'
        ) || !variables.is_plugin && key.matches(
          '^(hami[.]io/(.+-devices-to-allocate|bind-phase|vgpu-mig-allocations)' +
          '|volcano[.]sh/(devices-to-allocate|bind-phase|predicate-time)' +
          '|ALIYUN_COM_GPU_MEM_(ASSIGNED|ASSUME_TIME)|predicate-time)$'))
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
        request.userInfo.username in ["system:serviceaccount:allot-system:allot-agent","system:serviceaccount:allot-system:allot-detector"]
  variables:
    - name: new_annotations
      expression: object.metadata.?annotations.orValue({})
    - name: old_annotations
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
    - name: changed_annotations
      expression: >-
        variables.new_annotations.filter(key, !(key in variables.old_annotations) ||
          variables.old_annotations[key] != variables.new_annotations[key]) +
        variables.old_annotations.filter(key, !(key in variables.new_annotations))
    - name: new_labels
      expression: object.metadata.?labels.orValue({})
    - name: old_labels
      expression: "oldObject == null ? {} : oldObject.metadata.?labels.orValue({})"
    - name: changed_labels
      expression: >-
        variables.new_labels.filter(key, !(key in variables.old_labels) ||
          variables.old_labels[key] != variables.new_labels[key]) +
        variables.old_labels.filter(key, !(key in variables.new_labels))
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
          '^(hami[.]io/(.+-devices-to-allocate|bind-phase|vgpu-mig-allocations)' +
          '|volcano[.]sh/(devices-to-allocate|bind-phase|predicate-time)' +
          '|ALIYUN_COM_GPU_MEM_(ASSIGNED|ASSUME_TIME)|predicate-time)$'))
      reason: Forbidden
      message: this account may only mark a pod as served
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allot-grants
spec:
  policyName: allot-grants
  validationActions: ["Deny"]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: allot-own-node
spec:
  policyName: allot-own-node
  validationActions: ["Deny"]

# How an operand becomes objects, and the pieces that several share. template.h has the notation, and
# pod_spec.h the short forms of containers. An operand has any of:
#
#   name, selector  of its DaemonSet; the selector is {app: NAME} unless it is given
#   deploy          it runs where nvidia.com/gpu.deploy.<this> is "true"
#   account         its ServiceAccount, which is made with `local` and `global` as its rules, unless
#                   it `borrows` that
#   pod             the pod's spec; `labels`, `annotations` and `nodes` add to the usual ones
#   pools           a workload. It is then filled once for each `pool` of like nodes that have it
#   objects         any others
parts:
  frame:
    - when: operand.account
      unless: operand.borrows
      value:
        - {apiVersion: v1, kind: ServiceAccount, metadata: &account {name: "${operand.account}"}}
        - when: operand.local
          value:
            - {apiVersion: &rbac rbac.authorization.k8s.io/v1, kind: Role, metadata: *account,
               rules: "${operand.local}"}
            - apiVersion: *rbac
              kind: RoleBinding
              metadata: *account
              roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, <<: *account}
              subjects: &subjects
                - {kind: ServiceAccount, <<: *account, namespace: "${cluster.namespace}"}
        - when: operand.global
          value:
            - {apiVersion: *rbac, kind: ClusterRole, metadata: *account, rules: "${operand.global}"}
            - apiVersion: *rbac
              kind: ClusterRoleBinding
              metadata: *account
              roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, <<: *account}
              subjects: *subjects
    - ${operand.objects}
    - when: operand.pod
      apiVersion: apps/v1
      kind: DaemonSet
      metadata:
        name: ${operand.name}
        labels: &labels {over: ["${daemonsets.labels}", "${operand.labels}", "${part.selector}"]}
        annotations: ${daemonsets.annotations}
      spec:
        selector: {matchLabels: "${part.selector}"}
        updateStrategy:
          first:
            # A driver goes only when its node is ready for that.
            - {when: operand.pools, type: OnDelete}
            - {when: daemonsets.updateStrategy == OnDelete, type: OnDelete}
            - type: RollingUpdate
              rollingUpdate: {maxUnavailable: "${daemonsets.rollingUpdate.maxUnavailable|count}"}
        template:
          metadata:
            labels: *labels
            annotations: {over: ["${daemonsets.annotations}", "${operand.annotations}"]}
          spec:
            over:
              - serviceAccountName: ${operand.account}
                priorityClassName: ${daemonsets.priorityClassName}
                tolerations: ${part.tolerations}
                securityContext: ${daemonsets.podSecurityContext}
                dnsPolicy: {when: operand.pod.hostNetwork, value: ClusterFirstWithHostNet}
              - ${operand.pod}
            nodeSelector: {over: ["${operand.deploy|deployLabel}", "${operand.nodes}"]}

  selector: {first: ["${operand.selector}", {app: "${operand.name}"}]}
  # `allot doctor` advises that taint, to keep other schedulers' pods off GPU nodes.
  tolerations: ["${daemonsets.tolerations}", {key: allot.dev/only, operator: Exists}]
  anyPool: {name: any, id: any, os: ubuntu, tag: any}
  privileged: {privileged: true, runAsUser: 0, seLinuxOptions: {level: s0}}
  namespaceLabels:
    when: psa.enabled
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged

  # Rules.
  readNodes: {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  labelNodes: {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch, update]}
  readPods: {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  runPods: {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
  readDaemonSets: {apiGroups: [apps], resources: [daemonsets], verbs: [get, list, watch]}
  publishFeatures:
    apiGroups: [nfd.k8s-sigs.io]
    resources: [nodefeatures]
    verbs: [get, list, watch, create, update]

  # Variables.
  ownNode: {NODE_NAME: {field: spec.nodeName}}
  ownNamespace: {OPERATOR_NAMESPACE: {field: metadata.namespace}}
  noCards: {NVIDIA_VISIBLE_DEVICES: void}
  otherRoot: {unless: hostPaths.rootFS == /, HOST_ROOT: "${hostPaths.rootFS}"}

  # Mounts.
  hostPrefix: {first: [{when: hostPaths.rootFS == /, value: ""}, "${hostPaths.rootFS}"]}
  hostRoot:
    {host: "${hostPaths.rootFS}", at: /host, readOnly: true, mountPropagation: HostToContainer}
  writableHostRoot: {host: "${hostPaths.rootFS}", at: /host, mountPropagation: HostToContainer}
  driverRoot:
    host: ${hostPaths.driverInstallDir}
    at: /driver-root
    make: true
    mountPropagation: HostToContainer
  sharedRun: {host: /run/nvidia, make: true, mountPropagation: Bidirectional}
  readyFiles: {host: /run/nvidia/validations, make: true, mountPropagation: HostToContainer}
  cdiSpecs: {host: /var/run/cdi, make: true}
  pluginSockets: {host: /var/lib/kubelet/device-plugins}
  hostLogs: [{host: /var/log}, {host: /dev/log}]

  # A node's operands start in order because each waits for a file that an earlier one has earned.
  # The script takes the file's name.
  await: |
    until [ -e "/run/nvidia/validations/$0" ]; do echo "waiting for $0"; sleep 2; done
  awaitToolkit:
    name: toolkit-validation
    from: validator
    command: [sh, -c, "${part.await}", toolkit-ready]
    env: ["${validator.toolkit.env}"]
    mounts: ["${part.readyFiles}"]

  # The driver's file says where that is, as variables for the program that is named after this.
  withDriver:
    - sh
    - -c
    - |
      ${part.await}set -a
      . "/run/nvidia/validations/$0"
      WITH_SHUTDOWN_HOST_GPU_CLIENTS=$IS_HOST_DRIVER
      exec "$@"
    - driver-ready
  idle: [sh, -c, "trap exit TERM; while :; do sleep 86400 & wait; done"]

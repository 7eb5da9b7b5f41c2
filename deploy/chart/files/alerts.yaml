# Prometheus' alert rules for allot. docs/metrics.md lists them.
#
# No rule names a job, as each site has its own names. It is enough that each role has one job.
# Standbys report the same books as their leader, so those series are merged with max or min.
groups:
  - name: allot-roles
    rules:
      - alert: AllotSchedulerAbsent
        expr: absent(allot_binds_total)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No scheduler of allot's is being scraped.
          description: >-
            New pods may get no node. Running pods are not affected.
            Look at the scheduler's pods, and at Prometheus' targets.

      - alert: AllotReplicaDown
        expr: up == 0 and on (job, instance) last_over_time(allot_build_info[1d])
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A replica of allot does not answer.
          description: "{{ $labels.instance }} of {{ $labels.job }} cannot be scraped. Read its log."

      - alert: AllotNoLeader
        expr: sum by (job) (allot_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of a role leads.
          description: >-
            {{ $labels.job }} writes nothing until a replica holds the Lease.
            Their logs say whether the API server is out of reach or refuses them.

      - alert: AllotSeveralLeaders
        expr: sum by (job) (allot_leader unless on (job, instance) allot_agent_serving) > 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: More than one replica of a role leads.
          description: >-
            {{ $value }} replicas of {{ $labels.job }} write at once.
            Give all of them --leader-elect and the same Lease.

  - name: allot-scheduling
    rules:
      - alert: AllotBindsFailing
        expr: >-
          sum by (job) (rate(allot_binds_total{result="error"}[10m]))
          / sum by (job) (rate(allot_binds_total[10m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The API server fails many binds.
          description: >-
            {{ $value | humanizePercentage }} of the binds of {{ $labels.job }} fail.
            The scheduler's log has the answers.

      - alert: AllotBindsStalled
        expr: >-
          max by (job) (allot_pods{state="reserved"}) > 0
          and sum by (job) (increase(allot_binds_total{result="ok"}[10m])) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Pods have a node, but none gets bound.
          description: >-
            {{ $labels.job }} has reserved room for {{ $value }} pods and binds none.
            Look for an admission webhook that refuses Bindings, or a node lock that stays.

      - alert: AllotWatchesExpiring
        expr: max by (job, resource) (increase(allot_lists_total[30m])) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The scheduler keeps listing the cluster afresh.
          description: >-
            {{ $labels.job }} keeps losing its watch on {{ $labels.resource }}.
            The API server may be overloaded or restarting.

      - alert: AllotGangsReleased
        expr: sum by (job) (increase(allot_gang_releases_total[1h])) > 3
        labels: {severity: warning}
        annotations:
          summary: Gangs keep being cut short and given up.
          description: >-
            Their pods' Events say why. Look for failing nodes,
            or for another scheduler on the same nodes.

      - alert: AllotQueueStarved
        expr: >-
          max by (queue_name) (volcano_queue_share{queue_name!="root"}) < 0.5
          and on (queue_name) (
            volcano_queue_request_scalar_resources{resource="pods"} > 0
            unless volcano_queue_request_scalar_resources <= volcano_queue_allocated_scalar_resources
          )
        for: 1h
        labels: {severity: info}
        annotations:
          summary: A queue waits far below its share.
          description: >-
            Queue {{ $labels.queue_name }} has pods waiting and uses
            {{ $value | humanizePercentage }} of its share. Ask allot why about one of them.

      - alert: AllotWritesRefused
        expr: sum by (job) (rate(allot_reconcile_refusals_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The API server keeps refusing a controller's writes.
          description: >-
            The log of {{ $labels.job }} names the object and the answer.
            Quotas, admission policies and missing rights are the usual causes.

  - name: allot-nodes
    rules:
      - alert: AllotCardUnhealthy
        expr: min by (node, card) (allot_card_healthy) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A card is unhealthy.
          description: >-
            {{ $labels.card }} on {{ $labels.node }} takes no new pods.
            The node's Events say why.

      - alert: AllotCardHot
        expr: max by (Hostname, UUID) (DCGM_FI_DEV_GPU_TEMP) > 90
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A card runs hot.
          description: "{{ $labels.UUID }} on {{ $labels.Hostname }} is at {{ $value }} °C."

      # The sizes of MIG instances are rounded up, hence the margin.
      - alert: AllotCardOverbooked
        expr: >-
          max by (node, card) (allot_card_memory_booked_bytes / allot_card_memory_capacity_bytes)
          > 1.01
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Pods hold more memory than a card has.
          description: >-
            {{ $labels.card }} on {{ $labels.node }} is booked to {{ $value | humanizePercentage }}.
            It has shrunk, or another scheduler fills it too. Run allot doctor.

      - alert: AllotNodeOverbooked
        expr: max by (node, resource) (allot_node_shortfall) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Pods hold more than a node offers.
          description: >-
            {{ $labels.node }} is short of {{ $labels.resource }} by {{ $value | humanize }}.
            Run allot doctor.

      - alert: AllotNodeUnreadable
        expr: max by (node, fault) (allot_node_fault) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Unreadable data closes a node's cards.
          description: >-
            {{ $labels.node }} takes no GPU pods, as a card {{ $labels.fault }} cannot be read.
            Run allot doctor.

      - alert: AllotAgentNotServing
        expr: allot_agent_serving == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A kubelet cannot get cards from its agent.
          description: >-
            GPU pods cannot start on the node of {{ $labels.instance }}.
            The agent's log says whether it lacks the driver or the kubelet.

      - alert: AllotAllocationsRefused
        expr: increase(allot_agent_allocations_total{result="refused"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: An agent has refused to hand out cards.
          description: >-
            {{ $labels.instance }} has turned a pod away, which then fails.
            The pod's status and the agent's log say why.

  - name: allot-operator
    rules:
      - alert: AllotDriverUpgradeFailed
        expr: max by (job) (gpu_operator_nodes_upgrades_failed) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A driver upgrade has failed.
          description: >-
            The upgrade has failed on {{ $value }} nodes. They have the label
            nvidia.com/gpu-driver-upgrade-state=upgrade-failed.

      # 1 is ready, 0 is not yet, -2 is an error. -1 only says that there is no ClusterPolicy.
      - alert: AllotClusterPolicyNotReady
        expr: >-
          (gpu_operator_reconciliation_status == 0 or gpu_operator_reconciliation_status == -2)
          and on (job, instance) allot_leader == 1
          unless on (job, instance) gpu_operator_nodes_upgrades_in_progress > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The nodes' software is not ready.
          description: The status of the ClusterPolicy says what {{ $labels.job }} waits for.

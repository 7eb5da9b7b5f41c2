# For `promtool test rules`. Each case names all that fires, so a false alarm fails it too.
rule_files: [../../deploy/chart/files/alerts.yaml]
tests:
  - name: a healthy installation, with standbys and two agents, is silent
    interval: 1m
    input_series:
      - {series: 'allot_leader{job="scheduler", instance="a"}', values: 1x70}
      - {series: 'allot_leader{job="scheduler", instance="b"}', values: 0x70}
      - {series: 'allot_leader{job="agent", instance="c"}', values: 1x70}
      - {series: 'allot_leader{job="agent", instance="d"}', values: 1x70}
      - {series: 'allot_leader{job="operator", instance="e"}', values: 1x70}
      - {series: 'allot_leader{job="operator", instance="f"}', values: 0x70}
      - {series: 'allot_agent_serving{job="agent", instance="c"}', values: 1x70}
      - {series: 'allot_agent_serving{job="agent", instance="d"}', values: 1x70}
      - {series: 'allot_binds_total{job="scheduler", instance="a", result="ok"}', values: 0+50x70}
      - {series: 'allot_binds_total{job="scheduler", instance="a", result="error"}', values: 0+1x70}
      - {series: 'allot_pods{job="scheduler", instance="a", state="reserved"}', values: 3x70}
      - {series: 'allot_card_healthy{node="n", card="x"}', values: 1x70}
      - {series: 'allot_card_memory_booked_bytes{node="n", card="x"}', values: 100x70}
      - {series: 'allot_card_memory_capacity_bytes{node="n", card="x"}', values: 100x70}
      - {series: 'volcano_queue_share{queue_name="q"}', values: 0.1x70}
      - {series: 'volcano_queue_request_scalar_resources{queue_name="q", resource="pods"}', values: 2x70}
      - {series: 'volcano_queue_allocated_scalar_resources{queue_name="q", resource="pods"}', values: 2x70}
      - {series: 'gpu_operator_reconciliation_status{job="operator", instance="e"}', values: 1x70}
      - {series: 'gpu_operator_reconciliation_status{job="operator", instance="f"}', values: 0x70}
      - {series: 'up{job="unrelated", instance="g"}', values: 0x70}
    promql_expr_test:
      - {expr: &names 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 70m}

  - name: a failover is no alarm
    interval: 1m
    input_series:
      - {series: 'allot_binds_total{result="ok"}', values: 0x10}
      - {series: 'allot_leader{job="scheduler", instance="a"}', values: 1 1 0x8}
      - {series: 'allot_leader{job="scheduler", instance="b"}', values: 0 0 0 1x7}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[10m])', eval_time: 10m}

  - name: roles with no leader, with two, and out of reach
    interval: 1m
    input_series:
      - {series: 'allot_leader{job="controller", instance="a"}', values: 0x15}
      - {series: 'allot_leader{job="operator", instance="b"}', values: 1x15}
      - {series: 'allot_leader{job="operator", instance="c"}', values: 1x15}
      - {series: 'allot_build_info{job="scheduler", instance="d"}', values: 1 stale}
      - {series: 'up{job="scheduler", instance="d"}', values: 1 0x14}
    promql_expr_test:
      - expr: *names
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="AllotNoLeader"}', value: 1}
          - {labels: '{alertname="AllotReplicaDown"}', value: 1}
          - {labels: '{alertname="AllotSchedulerAbsent"}', value: 1}
          - {labels: '{alertname="AllotSeveralLeaders"}', value: 1}

  - name: scheduling in trouble
    interval: 1m
    input_series:
      - {series: 'allot_binds_total{job="scheduler", result="ok"}', values: 9x70}
      - {series: 'allot_binds_total{job="scheduler", result="error"}', values: 0+5x70}
      - {series: 'allot_pods{job="scheduler", state="reserved"}', values: 3x70}
      - {series: 'allot_lists_total{job="scheduler", resource="pods"}', values: 0+1x70}
      - {series: 'allot_gang_releases_total{job="scheduler"}', values: 0+1x70}
      - {series: 'allot_reconcile_refusals_total{job="controller"}', values: 0+2x70}
      - {series: 'volcano_queue_share{queue_name="q"}', values: 0x70}
      - {series: 'volcano_queue_request_scalar_resources{queue_name="q", resource="pods"}', values: 2x70}
    promql_expr_test:
      - expr: *names
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="AllotBindsFailing"}', value: 1}
          - {labels: '{alertname="AllotBindsStalled"}', value: 1}
          - {labels: '{alertname="AllotGangsReleased"}', value: 1}
          - {labels: '{alertname="AllotQueueStarved"}', value: 1}
          - {labels: '{alertname="AllotWatchesExpiring"}', value: 1}
          - {labels: '{alertname="AllotWritesRefused"}', value: 1}

  - name: nodes in trouble, each reported once although two replicas see it
    interval: 1m
    input_series:
      - {series: 'allot_binds_total{result="ok"}', values: 0x40}
      - {series: 'allot_card_healthy{instance="a", node="n", card="x"}', values: 0x40}
      - {series: 'allot_card_healthy{instance="b", node="n", card="x"}', values: 0x40}
      - {series: 'allot_card_memory_booked_bytes{node="n", card="x"}', values: 120x40}
      - {series: 'allot_card_memory_capacity_bytes{node="n", card="x"}', values: 100x40}
      - {series: 'allot_node_shortfall{instance="a", node="n", resource="cpu"}', values: 2x40}
      - {series: 'allot_node_shortfall{instance="b", node="n", resource="cpu"}', values: 2x40}
      - {series: 'allot_node_fault{node="n", fault="record"}', values: 1x40}
      - {series: 'allot_agent_serving{instance="c"}', values: 0x40}
      - {series: 'allot_agent_allocations_total{instance="c", result="refused"}', values: 0x30 1x9}
      - {series: 'DCGM_FI_DEV_GPU_TEMP{Hostname="n", UUID="x"}', values: 95x40}
      - {series: 'allot_leader{job="operator", instance="e"}', values: 1x40}
      - {series: 'gpu_operator_reconciliation_status{job="operator", instance="e"}', values: 0x40}
      - {series: 'gpu_operator_nodes_upgrades_failed{job="operator", instance="e"}', values: 2x40}
    promql_expr_test:
      - expr: *names
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="AllotAgentNotServing"}', value: 1}
          - {labels: '{alertname="AllotAllocationsRefused"}', value: 1}
          - {labels: '{alertname="AllotCardHot"}', value: 1}
          - {labels: '{alertname="AllotCardOverbooked"}', value: 1}
          - {labels: '{alertname="AllotCardUnhealthy"}', value: 1}
          - {labels: '{alertname="AllotClusterPolicyNotReady"}', value: 1}
          - {labels: '{alertname="AllotDriverUpgradeFailed"}', value: 1}
          - {labels: '{alertname="AllotNodeOverbooked"}', value: 1}
          - {labels: '{alertname="AllotNodeUnreadable"}', value: 1}
    alert_rule_test:
      - alertname: AllotCardUnhealthy
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, node: "n", card: x}
            exp_annotations:
              summary: A card is unhealthy.
              description: x on n takes no new pods. The node's Events say why.

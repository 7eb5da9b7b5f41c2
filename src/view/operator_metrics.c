#include "view/operator_metrics.h"

#include "base/number.h"
#include "base/timestamp.h"
#include "operator/fleet.h"
#include "operator/turns.h"
#include "operator/upgrade_state.h"
#include "operator/verdict.h"

enum standing {
    STANDING_ERROR = -2,
    STANDING_NO_POLICY,
    STANDING_NOT_READY,
    STANDING_READY,
};

static void gauge(struct metrics *metrics, const char *name, const char *help, int64_t value)
{
    metrics_gauge(metrics, name, help);
    metrics_sample(metrics, NO_LABELS, value);
}

static void write_standing(struct round *round, const struct gpu_policy *policy,
                           struct metrics *metrics)
{
    const struct value *status = value_get(round_read(round, policy->object), "status");
    const struct value *ready = value_find(value_get(status, "conditions"), "type", "Ready");
    enum standing standing = policy->object ? STANDING_NOT_READY : STANDING_NO_POLICY;
    int64_t success_ms = 0;
    timestamp_parse(text_or(value_get_text(ready, "lastTransitionTime"), ""), &success_ms);
    if (text_equal(value_get_text(ready, "reason"), REASON_FAILED))
        standing = STANDING_ERROR;
    if (text_equal(value_get_text(status, "state"), STATE_READY)) {
        standing = STANDING_READY;
        success_ms = round->unix_ms;
    }
    gauge(metrics, "gpu_operator_reconciliation_status",
          "1 if all is ready, 0 if operands are not, -1 with no ClusterPolicy, -2 on an error.",
          standing);
    gauge(metrics, "gpu_operator_reconciliation_last_success_ts_seconds",
          "When all was last ready, or else when the policy was first seen.",
          success_ms / SECOND_MS);
}

static void write_upgrades(const struct gpu_policy *policy, struct gpu_nodes nodes,
                           struct metrics *metrics)
{
    int64_t counts[UPGRADE_STATE_COUNT] = {0};
    int64_t under_way = 0;
    bool is_automatic = policy->upgrades.is_automatic;
    for (const struct gpu_node *node = nodes.items; node < nodes.items + nodes.count; node++) {
        enum upgrade_state state = upgrade_state_of(node);
        counts[state]++;
        under_way += upgrade_takes_a_place(state);
        is_automatic |= node->upgrades != NULL;
    }
    gauge(metrics, "gpu_operator_driver_auto_upgrade_enabled",
          "1 if drivers are upgraded automatically.", is_automatic);
    gauge(metrics, "gpu_operator_nodes_upgrades_pending", "Nodes that wait for their turn.",
          counts[UPGRADE_REQUIRED]);
    gauge(metrics, "gpu_operator_nodes_upgrades_in_progress",
          "Nodes that have begun, failed ones too.", under_way);
    gauge(metrics, "gpu_operator_nodes_upgrades_failed", "Nodes whose upgrade has failed.",
          counts[UPGRADE_FAILED]);
    gauge(metrics, "gpu_operator_nodes_upgrades_done", "Nodes whose driver is current.",
          counts[UPGRADE_DONE]);
    gauge(metrics, "gpu_operator_nodes_upgrades_available", "How many more nodes could begin.",
          turns_available(policy, nodes));
}

void operator_metrics(struct round *round, uint64_t rounds, uint64_t refusals,
                      struct metrics *metrics)
{
    const struct gpu_policy none = {0};
    const struct gpu_policy *found = gpu_policy_read(round);
    const struct gpu_policy *policy = found ? found : &none;
    struct gpu_nodes nodes = gpu_nodes_all(round, policy);
    int64_t gpu_nodes = 0;
    for (size_t i = 0; i < nodes.count; i++)
        gpu_nodes += nodes.items[i].has_gpus;
    gauge(metrics, "gpu_operator_gpu_nodes_total", "Nodes with an NVIDIA GPU.", gpu_nodes);
    gauge(metrics, "gpu_operator_reconciliation_has_nfd_labels",
          "1 if some node says what hardware it has.", fleet_has_features(nodes));
    metrics_counter(metrics, "gpu_operator_reconciliation_total", "Looks at one object.");
    metrics_sample(metrics, NO_LABELS, (int64_t)rounds);
    metrics_counter(metrics, "gpu_operator_reconciliation_failed_total",
                    "Those in which the API server refused a write.");
    metrics_sample(metrics, NO_LABELS, (int64_t)refusals);
    write_standing(round, policy, metrics);
    write_upgrades(policy, nodes, metrics);
}

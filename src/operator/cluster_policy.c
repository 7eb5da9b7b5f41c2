#include "operator/cluster_policy.h"

#include "operator/fleet.h"
#include "operator/rollout.h"
#include "operator/upgrade_state.h"
#include "operator/verdict.h"

/* One object that has operands, and the cluster as this round sees it. */
struct review {
    struct round *round;
    const struct gpu_policy *policy;
    const struct driver_claim *claim; /* NULL for the policy itself. */
    struct gpu_nodes nodes;
    struct operands operands;
};

static struct verdict not_ready(const char *reason, const char *message)
{
    return (struct verdict){STATE_NOT_READY, reason, .message = message};
}

/* Each of these gives a verdict with no state if it has nothing to say. */
typedef struct verdict judge(const struct review *review);

static struct verdict judge_faults(const struct review *review)
{
    const struct upgrade_rules *rules =
        review->claim ? review->claim->upgrades : &review->policy->upgrades;
    const char *fault =
        text_or(review->operands.fault, text_or(rules->fault, review->round->failure.message));
    return fault ? not_ready(REASON_FAILED, fault) : (struct verdict){0};
}

static struct verdict judge_rivals(const struct review *review)
{
    const struct driver_claim *claim = review->claim;
    for (size_t i = 0; claim && i < review->nodes.count; i++) {
        const struct gpu_node *node = &review->nodes.items[i];
        if (node->claim && node->claim != claim && node->claim->is_default == claim->is_default &&
            claim_selects(claim, node))
            return not_ready("ConflictingNodeSelector",
                             arena_printf(&review->round->arena,
                                          "node %s belongs to NVIDIADriver %s", node->object->name,
                                          node->claim->object->name));
    }
    return (struct verdict){0};
}

static struct verdict judge_labels(const struct review *review)
{
    if (!review->operands.unknown)
        return (struct verdict){0};
    return not_ready("NFDLabelsMissing",
                     arena_printf(&review->round->arena,
                                  "node %s gets no driver, as no labels name its system and kernel",
                                  review->operands.unknown));
}

static struct verdict judge_upgrades(const struct review *review)
{
    for (size_t i = 0; i < review->nodes.count; i++) {
        const struct gpu_node *node = &review->nodes.items[i];
        if (node->claim == review->claim && upgrade_state_of(node) == UPGRADE_FAILED)
            return not_ready("DriverNotReady",
                             arena_printf(&review->round->arena,
                                          "the upgrade of node %s has failed: %s",
                                          node->object->name,
                                          text_or(node_annotation(node, FAILURE_ANNOTATION),
                                                  "no reason is known")));
    }
    return (struct verdict){0};
}

static struct verdict judge_operands(const struct review *review)
{
    const char *unready = rollout_unready(review->round, &review->operands);
    if (!*unready)
        return (struct verdict){0};
    return not_ready(review->claim ? "DriverNotReady" : "OperandNotReady",
                     arena_printf(&review->round->arena, "not ready on every node: %s", unready));
}

static struct verdict judge_nodes(const struct review *review)
{
    if (!fleet_has_features(review->nodes))
        return (struct verdict){STATE_READY, "NFDLabelsMissing",
                                .message = "no node has said what hardware it has"};
    if (!fleet_has_gpus(review->nodes))
        return (struct verdict){STATE_READY, "NoGPUNodes", .message = "no node has an NVIDIA GPU"};
    const char *silent = fleet_first_silent(review->nodes);
    const char *message = "all operands are ready";
    if (silent)
        message =
            arena_printf(&review->round->arena,
                         "%s, but some nodes have not said what hardware they have, such as %s",
                         message, silent);
    return (struct verdict){STATE_READY, "Reconciled", .message = message};
}

static void tend(struct round *round, const struct gpu_policy *policy,
                 const struct driver_claim *claim)
{
    static judge *const judges[] = {judge_faults,   judge_rivals,   judge_labels,
                                    judge_upgrades, judge_operands, judge_nodes};
    struct review review = {round, policy, claim, .nodes = gpu_nodes_all(round, policy)};
    review.operands = operands_of(round, policy, claim, review.nodes);
    rollout_operands(round, &review.operands, review.nodes);
    struct verdict verdict = {0};
    for (size_t i = 0; !verdict.state && i < COUNT_OF(judges); i++)
        verdict = judges[i](&review);
    verdict.ignored = review.operands.ignored;
    verdict_publish(round, verdict);
    operands_free(&review.operands);
}

/* What is being deleted may be leaving its operands behind on purpose. */
void cluster_policy_reconcile(struct round *round)
{
    const struct gpu_policy *policy = gpu_policy_read(round);
    if (round->subject->terminating)
        return;
    if (policy->object == round->subject && policy->fault)
        verdict_publish(round, not_ready(REASON_FAILED, policy->fault));
    else if (policy->object == round->subject)
        tend(round, policy, NULL);
    else
        verdict_publish(round, (struct verdict){
                                   "ignored", "Ignored",
                                   .message = arena_printf(&round->arena,
                                                           "the older ClusterPolicy %s is in force",
                                                           policy->object->name)});
}

static void stand_down(struct round *round, const struct gpu_policy *policy)
{
    struct operands none = {0};
    rollout_operands(round, &none, gpu_nodes_all(round, policy));
    verdict_publish(round,
                    (struct verdict){
                        "disabled", "Disabled",
                        .message =
                            "the ClusterPolicy needs driver.enabled and driver.useNvidiaDriverCRD, "
                            "and sandboxWorkloads.enabled for a vgpu-host-manager"});
}

void nvidia_driver_reconcile(struct round *round)
{
    const struct gpu_policy *policy = gpu_policy_read(round);
    const struct driver_claim *claim = policy ? claim_named(policy, round->subject->name) : NULL;
    if (round->subject->terminating)
        return;
    if (!policy)
        verdict_publish(round, not_ready(REASON_FAILED, "there is no ClusterPolicy"));
    else if (policy->fault)
        verdict_publish(round,
                        not_ready(REASON_FAILED, "the ClusterPolicy has a fault: see its status"));
    else if (!claim || !claim_is_heeded(policy, claim))
        stand_down(round, policy);
    else if (claim->fault)
        verdict_publish(round, not_ready(REASON_FAILED, claim->fault));
    else
        tend(round, policy, claim);
}

#include "sched/volume_rules.h"

#include "model/zones.h"
#include "sched/attach_limits.h"

/* As in kube-scheduler, a volume's affinity sees the node's labels but not its name. */
static bool reaches(const struct volume *volume, const struct node *node)
{
    return node_selector_matches(volume->node_affinity, NULL, node->spec->labels);
}

static bool is_planned(const struct volume_plan *plan, const struct volume *volume)
{
    for (size_t i = 0; i < plan->step_count; i++) {
        if (plan->steps[i].volume == volume)
            return true;
    }
    return false;
}

static struct volume *match_on(const struct claim_need *need, const struct node *node,
                               const struct volume_plan *plan)
{
    for (size_t i = 0; i < need->match_count; i++) {
        if (reaches(need->matches[i], node) && !is_planned(plan, need->matches[i]))
            return need->matches[i];
    }
    return NULL;
}

static bool has_capacity(const struct ledger *ledger, const struct claim_need *need,
                         const struct node *node)
{
    const struct csi_driver *driver = ledger_get(ledger, KIND_CSI_DRIVER, need->class->provisioner);
    if (!driver || !driver->reports_capacity)
        return true;
    LIST_FOR_EACH (link, ledger_group(ledger, KIND_CAPACITY, need->class->object.name)) {
        const struct storage_capacity *capacity = grouped_object(link);
        if (capacity->largest_bytes >= need->claim->terms.bytes && capacity->nodes &&
            selector_matches(*capacity->nodes, node->spec->labels))
            return true;
    }
    return false;
}

/* The capacity may be short now because of this very volume. */
static bool is_under_way(const struct pod *pod, const struct claim_need *need)
{
    return need->claim->promised_node ||
           (need->chosen_node && text_equal(need->chosen_node, pod->nominated_node));
}

static enum cause plan_claim(const struct attempt *attempt, const struct claim_need *need,
                             const struct node *node, struct volume_plan *plan)
{
    if (need->volume) {
        bool near =
            reaches(need->volume, node) && zones_match(need->volume->zones, node->spec->labels);
        return near ? CAUSE_NONE : CAUSE_VOLUME_ELSEWHERE;
    }
    plan->ready = false;
    if (need->chosen_node && !text_equal(need->chosen_node, node->name))
        return CAUSE_VOLUME_ELSEWHERE;
    if (need->claim->bound)
        return CAUSE_NONE;

    struct volume *match = match_on(need, node, plan);
    if (!match && (!need->class->provisioner ||
                   !node_selector_matches(need->class->topology, NULL, node->spec->labels)))
        return CAUSE_NO_VOLUME;
    if (!match && !is_under_way(attempt->pod, need) && !has_capacity(attempt->ledger, need, node))
        return CAUSE_STORAGE_CAPACITY;
    if (match ? !need->matched : !need->chosen_node)
        plan->steps[plan->step_count++] = (struct volume_step){need->claim, match};
    return CAUSE_NONE;
}

bool volume_rules_allow(const struct attempt *attempt, struct claim_needs needs,
                        const struct node *node, struct volume_plan *plan, struct miss *miss)
{
    plan->step_count = 0;
    plan->ready = true;
    const struct claim *taken = claims_find_taken(attempt, needs);
    if (taken)
        return missed(miss, (struct miss){CAUSE_CLAIM_TAKEN, .subject = taken->object.name});
    for (size_t i = 0; i < needs.count; i++) {
        enum cause cause = plan_claim(attempt, &needs.items[i], node, plan);
        if (cause != CAUSE_NONE)
            return missed(miss, (struct miss){cause, .subject = needs.items[i].claim->object.name});
    }
    return attach_limits_allow(attempt, node, miss);
}

#include "operator/turns.h"

#include "base/number.h"
#include "operator/parties.h"
#include "operator/upgrade.h"
#include "operator/upgrade_state.h"

#define SKIP_LABEL "nvidia.com/gpu-driver-upgrade.skip"
#define PERCENT 100

/* What is left of the two limits. Either may be negative. */
struct room {
    int64_t places, outages;
};

/* Of the nodes under one set of rules. Marked nodes count as if they had begun. */
struct roll_call {
    struct room now;
    struct room soon; /* When those under way have finished. */
    int64_t marked, marked_in_service;
};

static bool is_in_service(const struct gpu_node *node)
{
    return node->object->node->ready && !node->object->node->cordoned;
}

static bool is_marked(const struct gpu_node *node)
{
    return node_annotation(node, TURN_ANNOTATION) != NULL;
}

/* One that is not ready could not finish, and would keep its place from the others. */
static bool is_willing(const struct gpu_node *node)
{
    return node->object->node->ready && !text_equal(node_label(node, SKIP_LABEL), "true");
}

static bool may_begin(const struct gpu_node *node)
{
    return upgrade_state_of(node) == UPGRADE_REQUIRED && is_willing(node);
}

static struct room limits_of(const struct upgrade_rules *rules, struct gpu_nodes nodes)
{
    int64_t count = 0;
    for (size_t i = 0; i < nodes.count; i++)
        count += nodes.items[i].upgrades == rules;
    int64_t share = (count * rules->unavailable_max + PERCENT - 1) / PERCENT;
    return (struct room){rules->parallel_max ? rules->parallel_max : count,
                         rules->is_percentage ? share : rules->unavailable_max};
}

static void count_node(struct roll_call *call, const struct gpu_node *node)
{
    enum upgrade_state state = upgrade_state_of(node);
    bool has_place = upgrade_takes_a_place(state) || is_marked(node);
    bool is_under_way = has_place && state != UPGRADE_FAILED;
    bool comes_back =
        is_under_way && (is_in_service(node) || node_annotation(node, OWN_CORDON_ANNOTATION));
    bool is_out = is_under_way || !is_in_service(node);
    call->now.places -= has_place;
    call->now.outages -= is_out;
    call->soon.places -= has_place && !is_under_way;
    call->soon.outages -= is_out && !comes_back;
    call->marked += is_marked(node);
    call->marked_in_service += is_marked(node) && is_in_service(node);
}

static struct roll_call call_roll(const struct upgrade_rules *rules, struct gpu_nodes nodes)
{
    struct room limits = limits_of(rules, nodes);
    struct roll_call call = {limits, .soon = limits};
    for (size_t i = 0; i < nodes.count; i++) {
        if (nodes.items[i].upgrades == rules)
            count_node(&call, &nodes.items[i]);
    }
    return call;
}

static void set_mark(struct round *round, const struct gpu_node *node, const char *mark)
{
    struct node_edit edit = node_edit_begin(node);
    node_edit_annotation(&edit, TURN_ANNOTATION, mark);
    node_edit_finish(&edit, round);
}

static void let_in(struct round *round, const struct gpu_node *node)
{
    struct node_edit edit = node_edit_begin(node);
    upgrade_enter(&edit, UPGRADE_CORDON, round->unix_ms);
    node_edit_finish(&edit, round);
}

static void settle_marks(struct round *round, const struct upgrade_rules *rules,
                         struct gpu_nodes nodes, const struct roll_call *call)
{
    bool all_fit = !rules->fault && call->now.places >= 0 &&
                   (call->now.outages >= 0 || !call->marked_in_service);
    for (const struct gpu_node *node = nodes.items; node < nodes.items + nodes.count; node++) {
        if (node->upgrades != rules || !is_marked(node))
            continue;
        if (all_fit && may_begin(node))
            let_in(round, node);
        else
            set_mark(round, node, NULL);
    }
}

/* A node that is cordoned already costs no outage. */
static bool take_room(struct room *room, struct party party)
{
    int64_t outages = 0;
    for (size_t i = 0; i < party.count; i++)
        outages += is_in_service(party.items[i]);
    if ((int64_t)party.count > room->places || (outages && outages > room->outages))
        return false;
    room->places -= (int64_t)party.count;
    room->outages -= outages;
    return true;
}

/* Nodes that are yet to be labelled as outdated count too, or the order would be that of the
 * labels' writes. They are looked for only while some node waits, as that means following their
 * pods. */
static void gather(struct waiting_room *waiting, const struct upgrade_rules *rules,
                   struct gpu_nodes nodes)
{
    const struct gpu_node *end = nodes.items + nodes.count;
    for (const struct gpu_node *node = nodes.items; node < end; node++) {
        if (node->upgrades == rules && may_begin(node))
            waiting_room_add(waiting, node);
    }
    for (const struct gpu_node *node = nodes.items; waiting->waiters.count && node < end; node++) {
        if (node->upgrades == rules && upgrade_state_of(node) <= UPGRADE_DONE && is_willing(node) &&
            upgrade_is_needed(waiting->round, node))
            waiting_room_add(waiting, node);
    }
}

static bool all_may_begin(struct party party)
{
    for (size_t i = 0; i < party.count; i++) {
        if (!may_begin(party.items[i]))
            return false;
    }
    return true;
}

/* A party that does not fit yet is not overtaken, or it might never find room enough at once. */
static void give_marks(struct round *round, const struct upgrade_rules *rules,
                       struct gpu_nodes nodes, struct roll_call call)
{
    struct waiting_room waiting = {.round = round};
    gather(&waiting, rules, nodes);
    size_t most = (size_t)max64(1, min64(call.soon.places, call.soon.outages));
    for (struct party party; (party = waiting_room_next(&waiting, most)).count;) {
        if (!all_may_begin(party) || !take_room(&call.now, party))
            break;
        for (size_t i = 0; i < party.count; i++)
            set_mark(round, party.items[i], "true");
    }
    waiting_room_free(&waiting);
}

/* The policy's come first, and then those of each NVIDIADriver that has its own. */
static const struct upgrade_rules *rules_at(const struct gpu_policy *policy, size_t index)
{
    const struct upgrade_rules *rules =
        index ? policy->claims[index - 1].upgrades : &policy->upgrades;
    return rules->is_automatic && (!index || rules != &policy->upgrades) ? rules : NULL;
}

void turns_reconcile(struct round *round)
{
    const struct gpu_policy *policy = gpu_policy_read(round);
    if (policy->object != round->subject || policy->fault)
        return;
    struct gpu_nodes nodes = gpu_nodes_all(round, policy);
    for (size_t i = 0; i <= policy->claim_count; i++) {
        const struct upgrade_rules *rules = rules_at(policy, i);
        struct roll_call call = rules ? call_roll(rules, nodes) : (struct roll_call){0};
        if (call.marked)
            settle_marks(round, rules, nodes, &call);
        else if (call.now.places > 0 && !rules->fault)
            give_marks(round, rules, nodes, call);
    }
}

int64_t turns_available(const struct gpu_policy *policy, struct gpu_nodes nodes)
{
    int64_t count = 0;
    for (size_t i = 0; i <= policy->claim_count; i++) {
        const struct upgrade_rules *rules = rules_at(policy, i);
        struct room room = rules ? call_roll(rules, nodes).now : (struct room){0};
        count += max64(0, min64(room.places, room.outages));
    }
    return count;
}

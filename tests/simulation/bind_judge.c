#include "simulation/bind_judge.h"

#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "simulation/plugin.h"
#include "simulation/teams.h"
#include "simulation/tenants.h"
#include "simulation/volumes.h"

#define ROUNDING_MIB (CARD_MIB / 1000) /* A slice is charged in whole thousandths of its card. */

/* What pods take of one node. */
struct use {
    int64_t cpus, counted_cards, card_mib[CARDS], total_mib;
};

/* A pod with its use as it was bound, whatever has been done to its record since. */
struct placement {
    json_t *pod;
    struct use use;
};

/* Card 1 of node-2 is GPU-2-1. */
static int64_t granted_mib(const char *entry, json_t *pod, int card)
{
    char prefix[sizeof "GPU-0-0,NVIDIA,"];
    snprintf(prefix, sizeof prefix, "GPU-%c-%c,NVIDIA,", node_of(pod)[strlen("node-")], '0' + card);
    const char *found = strstr(entry, prefix);
    return found ? strtoll(found + strlen(prefix), NULL, 10) : 0;
}

/* It has one container, and at most one init container. */
static struct use use_of(json_t *pod)
{
    struct arena arena = {0};
    json_t *init = json_array_get(member(pod, "spec", "initContainers"), 0);
    bool together = json_object_get(init, "restartPolicy") != NULL;
    const char *record = annotation_of(pod, RECORD_ANNOTATION);
    struct strings entries = text_split(&arena, text_or(record, ";;"), ';');
    struct use use = {.cpus = limit_of(first_container(pod), "cpu")};
    for (int card = 0; card < CARDS; card++) {
        int64_t first = init ? granted_mib(entries.items[0], pod, card) : 0;
        int64_t second = granted_mib(entries.items[init != NULL], pod, card);
        use.card_mib[card] = together ? first + second : max64(first, second);
        use.total_mib += use.card_mib[card];
    }
    int64_t first = limit_of(init, "nvidia.com/gpu");
    int64_t second = limit_of(first_container(pod), "nvidia.com/gpu");
    if (text_empty(record))
        use.counted_cards = together ? first + second : max64(first, second);
    arena_free(&arena);
    return use;
}

static struct use use_on(const struct bind_judge *judge, const char *node)
{
    struct use sum = {0};
    for (size_t i = 0; i < judge->placed.count; i++) {
        const struct placement *placement = judge->placed.items[i];
        if (!text_equal(node_of(placement->pod), node))
            continue;
        sum.cpus += placement->use.cpus;
        sum.counted_cards += placement->use.counted_cards;
        for (int card = 0; card < CARDS; card++)
            sum.card_mib[card] += placement->use.card_mib[card];
    }
    return sum;
}

static const char *node_excess(struct use use)
{
    for (int card = 0; card < CARDS; card++) {
        if (use.card_mib[card] > CARD_MIB)
            return "over-books a card";
    }
    return use.cpus > NODE_CPUS || use.counted_cards > CARDS ? "over-books its node" : NULL;
}

static bool is_under_cap(struct store *store, json_t *pod)
{
    json_t *group = group_of(store, pod);
    return text_equal(group ? member_text(group, "spec", "queue")
                            : annotation_of(pod, QUEUE_ANNOTATION),
                      CAPPED_QUEUE);
}

static const char *share_excess(const struct bind_judge *judge, json_t *pod)
{
    struct store *store = &judge->world->store;
    int64_t quota_mib = 0;
    int64_t queue_mib = 0;
    for (size_t i = 0; i < judge->placed.count; i++) {
        const struct placement *other = judge->placed.items[i];
        if (is_under_quota(other->pod))
            quota_mib += other->use.total_mib;
        if (is_under_cap(store, other->pod))
            queue_mib += other->use.total_mib + other->use.counted_cards * CARD_MIB - ROUNDING_MIB;
    }
    if (is_under_quota(pod) && quota_mib > QUOTA_MIB)
        return "exceeds the quota";
    return is_under_cap(store, pod) && !judge->world->caps_are_hidden &&
                   queue_mib > (int64_t)CAPPED_QUEUE_CARDS * CARD_MIB
               ? "takes its queue past its capability"
               : NULL;
}

static bool repels(json_t *pod, json_t *other)
{
    return pod != other && member(pod, "spec", "affinity") && label_of(other, "noisy") &&
           json_equal(member(pod, "metadata", "namespace"), member(other, "metadata", "namespace"));
}

static bool meets_aversion(const struct bind_judge *judge, json_t *pod, const char *node)
{
    for (size_t i = 0; i < judge->placed.count; i++) {
        json_t *other = judge->placed.items[i]->pod;
        if (text_equal(node_of(other), node) && (repels(pod, other) || repels(other, pod)))
            return true;
    }
    return false;
}

/* A node that is lost takes its lock with it, whatever bind is on its way. */
static bool may_have_lost_lock(const struct bind_judge *judge, json_t *pod)
{
    const struct version *first = store_latest(&judge->world->store, "pods", name_of(pod));
    while (first->previous)
        first = first->previous;
    return first->number < judge->node_lost_at;
}

static const char *broken_rule(const struct bind_judge *judge, json_t *pod)
{
    struct store *store = &judge->world->store;
    json_t *group = group_of(store, pod);
    if (!is_for_allot(pod))
        return "was not the scheduler's to make";
    if (meets_aversion(judge, pod, node_of(pod)))
        return "breaks an anti-affinity";
    if (plugin_would_miss(store, pod) && !may_have_lost_lock(judge, pod))
        return "came without its node's lock";
    if (!volumes_are_at_hand(store, pod))
        return "comes before that of its claim, or is far from it";
    if (json_object_get(group, "plan") &&
        member_number(group, "spec", "minMember") > member_number(group, "plan", "size"))
        return "starts a gang that never had enough pods";
    return NULL;
}

static void judge_bind(struct bind_judge *judge, json_t *pod)
{
    struct world *world = judge->world;
    struct placement *placement = arena_alloc(&world->store.arena, 1, sizeof *placement);
    *placement = (struct placement){pod, use_of(pod)};
    VEC_PUSH(&judge->placed, placement);
    world->counts[DONE_BIND]++;
    world->counts[DONE_BIND_WITH_VOLUME] += member(pod, "spec", "volumes") != NULL;
    world->counts[DONE_BIND_WITH_LOCK] +=
        !!lock_of(store_get(&world->store, "nodes", node_of(pod)));
    world->counts[DONE_BIND_IN_GANG] += group_of(&world->store, pod) != NULL;
    const char *wrong = text_or(node_excess(use_on(judge, node_of(pod))),
                                text_or(share_excess(judge, pod), broken_rule(judge, pod)));
    if (wrong)
        world_fail(world, "the bind of %s to %s %s", name_of(pod), node_of(pod), wrong);
}

/* A member may go with its gang, from any node, and priority counts for nothing across queues. */
static const char *eviction_wrong(const struct bind_judge *judge, json_t *pod)
{
    bool has_teams = judge->world->cast >= CAST_TEAMS;
    bool is_wanted = has_teams ? judge->nominated.count > 0
                               : map_get(&judge->nominated, text_or(node_of(pod), "")) != NULL;
    if (!node_of(pod) || (!has_teams && member_number(pod, "spec", "priority") == TOP_PRIORITY))
        return "could help nobody";
    if (!annotation_of(pod, GROUP_ANNOTATION) && !is_wanted)
        return "came before any nomination";
    return condition_of(pod, "DisruptionTarget") ? NULL : "came unannounced";
}

static void judge_eviction(struct bind_judge *judge, json_t *pod)
{
    struct world *world = judge->world;
    const char *wrong = eviction_wrong(judge, pod);
    world->counts[DONE_EVICTION]++;
    world->counts[DONE_EVICTION_FROM_GANG] += group_of(&world->store, pod) != NULL;
    if (wrong)
        world_fail(world, "the eviction of %s %s", name_of(pod), wrong);
}

static void release(struct bind_judge *judge, json_t *pod)
{
    for (size_t i = judge->placed.count; i-- > 0;) {
        if (judge->placed.items[i]->pod == pod)
            VEC_REMOVE(&judge->placed, i);
    }
}

static void note_nomination(struct bind_judge *judge, json_t *pod)
{
    const char *node = member_text(pod, "status", "nominatedNodeName");
    if (node && !map_get(&judge->nominated, node))
        map_put(&judge->nominated, arena_strdup(&judge->world->store.arena, node), pod);
}

void bind_judge_observe(struct bind_judge *judge, const struct change *change)
{
    if (change->happening == REMOVED && text_equal(change->resource, "nodes"))
        judge->node_lost_at = judge->world->store.version;
    if (!text_equal(change->resource, "pods"))
        return;
    if (change->happening == BOUND)
        judge_bind(judge, change->object);
    else if (change->happening == DOOMED && change->author == BY_SCHEDULER)
        judge_eviction(judge, change->object);
    else if (change->happening == CHANGED && change->author == BY_SCHEDULER)
        note_nomination(judge, change->object);
    if (change->happening == REMOVED || has_ended(change->object))
        release(judge, change->object);
}

static bool has_bad_record(const struct bind_judge *judge, const char *node)
{
    for (size_t i = 0; i < judge->placed.count; i++) {
        json_t *pod = judge->placed.items[i]->pod;
        if (text_equal(node_of(pod), node) &&
            text_equal(annotation_of(pod, RECORD_ANNOTATION), "x"))
            return true;
    }
    return false;
}

/* Counts only a card that is wholly free, on a node with all its cards in order. */
static bool has_free_card(const struct bind_judge *judge, json_t *node, struct use use)
{
    const char *cards = text_or(annotation_of(node, "hami.io/node-nvidia-register"), "");
    const char *first = strstr(cards, "true:");
    return first && strstr(first + 1, "true:") && !has_bad_record(judge, name_of(node)) &&
           !use.counted_cards && (!use.card_mib[0] || !use.card_mib[1]) &&
           json_integer_value(
               json_object_get(member(node, "status", "allocatable"), "nvidia.com/gpu"));
}

static bool plainly_fits(const struct bind_judge *judge, json_t *pod, json_t *node)
{
    struct use use = use_on(judge, name_of(node));
    int64_t cpus =
        json_integer_value(json_object_get(member(node, "status", "allocatable"), "cpu"));
    int64_t cards = limit_of(first_container(pod), "nvidia.com/gpu");
    return !member(node, "spec", "unschedulable") && !meets_aversion(judge, pod, name_of(node)) &&
           use.cpus + limit_of(first_container(pod), "cpu") <= cpus &&
           (!cards || (cards == 1 && !is_under_quota(pod) && has_free_card(judge, node, use)));
}

/* With queues and gangs, room may rightly be kept for others. */
bool binds_are_complete(const struct bind_judge *judge, struct err *err)
{
    struct store *store = &judge->world->store;
    STORE_FOR_EACH (pod, store, "pods") {
        if (judge->world->cast != CAST_PODS || node_of(pod) || has_ended(pod) ||
            !is_for_allot(pod) || member(pod, "spec", "volumes") ||
            member(pod, "spec", "initContainers"))
            continue;
        STORE_FOR_EACH (node, store, "nodes") {
            if (plainly_fits(judge, pod, node))
                return err_set(err, "%s waits although it fits %s", name_of(pod), name_of(node));
        }
    }
    return true;
}

void bind_judge_free(struct bind_judge *judge)
{
    VEC_FREE(&judge->placed);
    map_free(&judge->nominated);
}

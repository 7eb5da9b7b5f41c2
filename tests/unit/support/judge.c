#include "support/judge.h"

#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "support/gang_judge.h"
#include "support/plugin.h"
#include "support/teams.h"
#include "support/volumes.h"

#define RECORD "hami.io/vgpu-devices-allocated"

/* What a pod takes, read from its JSON. It has one container, and at most one init container. */
struct use {
    int64_t cpus, counted_cards, card_mib[NODES][CARDS], total_mib;
};

static int64_t limit_of(json_t *container, const char *resource)
{
    return json_integer_value(json_object_get(member(container, "resources", "limits"), resource));
}

static int64_t granted_mib(const char *entry, int node, int card)
{
    char prefix[sizeof "GPU-0-0,NVIDIA,"];
    snprintf(prefix, sizeof prefix, "GPU-%d-%d,NVIDIA,", node, card);
    const char *found = strstr(entry, prefix);
    return found ? strtoll(found + strlen(prefix), NULL, 10) : 0;
}

static void add_use(struct use *use, json_t *pod, bool on_node, bool in_quota)
{
    struct arena arena = {0};
    json_t *init = json_array_get(member(pod, "spec", "initContainers"), 0);
    json_t *main = json_array_get(member(pod, "spec", "containers"), 0);
    bool together = json_object_get(init, "restartPolicy") != NULL;
    const char *record = member_text(json_object_get(pod, "metadata"), "annotations", RECORD);
    struct strings entries = text_split(&arena, text_or(record, ";;"), ';');
    for (int i = 0; i < NODES * CARDS; i++) {
        int64_t first = init ? granted_mib(entries.items[0], i / CARDS, i % CARDS) : 0;
        int64_t second = granted_mib(entries.items[init != NULL], i / CARDS, i % CARDS);
        int64_t mib = together ? first + second : max64(first, second);
        use->card_mib[i / CARDS][i % CARDS] += mib;
        use->total_mib += in_quota ? mib : 0;
    }
    int64_t first = limit_of(init, "nvidia.com/gpu");
    int64_t second = limit_of(main, "nvidia.com/gpu");
    if (on_node && text_empty(record))
        use->counted_cards += together ? first + second : max64(first, second);
    use->cpus += on_node ? limit_of(main, "cpu") : 0;
    arena_free(&arena);
}

int64_t judge_card_mib(json_t *pod)
{
    struct use use = {0};
    add_use(&use, pod, true, true);
    return use.total_mib + use.counted_cards * CARD_MIB;
}

static const char *broken_promise(const struct use *use)
{
    for (int i = 0; i < NODES * CARDS; i++) {
        if (use->card_mib[i / CARDS][i % CARDS] > CARD_MIB)
            return "over-books a card";
    }
    if (use->cpus > NODE_CPUS || use->counted_cards > CARDS)
        return "over-books its node";
    return use->total_mib > QUOTA_MIB ? "exceeds the quota" : NULL;
}

static bool repels(json_t *pod, json_t *other)
{
    return pod != other && member(pod, "spec", "affinity") &&
           json_equal(member(pod, "metadata", "namespace"),
                      member(other, "metadata", "namespace")) &&
           member(json_object_get(other, "metadata"), "labels", "noisy");
}

static void convict(struct tenants *tenants, const char *deed, json_t *pod, const char *wrong)
{
    if (wrong && !tenants->wronged)
        err_set(&tenants->wrong, "the %s of %s %s", deed, member_text(pod, "metadata", "uid"),
                wrong);
    tenants->wronged |= wrong != NULL;
}

void judge_bind(void *context, json_t *live)
{
    struct tenants *tenants = context;
    json_t *placed = tenants->placed;
    json_t *pod = json_deep_copy(live);
    json_object_set_new(placed, member_text(pod, "metadata", "uid"), pod);
    tenants->deeds.binds++;
    tenants->deeds.binds_with_volumes += member(pod, "spec", "volumes") != NULL;

    struct use use = {0};
    for (void *at = json_object_iter(placed); at; at = json_object_iter_next(placed, at)) {
        json_t *other = json_object_iter_value(at);
        bool on_node =
            json_equal(member(other, "spec", "nodeName"), member(pod, "spec", "nodeName"));
        add_use(&use, other, on_node,
                text_equal(member_text(other, "metadata", "namespace"), "capped"));
        if (on_node && (repels(pod, other) || repels(other, pod)))
            convict(tenants, "bind", pod, "breaks an anti-affinity");
    }
    convict(tenants, "bind", pod, broken_promise(&use));
    convict(tenants, "bind", pod, gang_bind_wrong(tenants, pod));
    json_t *node = store_get(tenants->store, "nodes", member_text(pod, "spec", "nodeName"));
    tenants->deeds.binds_with_locks += lock_of(node) != NULL;
    if (plugin_would_miss(tenants->store, pod) &&
        !json_object_get(tenants->excused, member_text(pod, "metadata", "uid")))
        convict(tenants, "bind", pod, "came without its node's lock");
    if (!volumes_are_at_hand(tenants->store, pod))
        convict(tenants, "bind", pod, "comes before that of its claim, or is far from it");
    if (member(pod, "spec", "schedulingGates") ||
        !text_equal(member_text(pod, "spec", "schedulerName"), "allot"))
        convict(tenants, "bind", pod, "was not the scheduler's to make");
}

/* The pod that it is for may have gone since, so the history is searched. NULL is any node. */
static bool was_nominated(const struct store *store, const char *node_name)
{
    char *field = text_printf("\"nominatedNodeName\":\"%s", text_or(node_name, ""));
    size_t left = store->history.count;
    while (left && !strstr(store->history.items[left - 1].event, field))
        left--;
    free(field);
    return left > 0;
}

void judge_eviction(void *context, json_t *pod)
{
    struct tenants *tenants = context;
    json_t *condition = json_array_get(member(pod, "status", "conditions"), 0);
    bool is_member = group_of(tenants->store, pod) != NULL;
    tenants->deeds.evictions++;
    tenants->deeds.evictions_from_gangs += is_member;
    /* A member may go with its gang, from any node, and priority counts for nothing across queues.
     */
    if (!member(pod, "spec", "nodeName") ||
        (!tenants->has_teams &&
         json_integer_value(member(pod, "spec", "priority")) == TOP_PRIORITY))
        convict(tenants, "eviction", pod, "could help nobody");
    else if (!is_member &&
             !was_nominated(tenants->store,
                            tenants->has_teams ? NULL : member_text(pod, "spec", "nodeName")))
        convict(tenants, "eviction", pod, "came before any nomination");
    if (!text_equal(json_string_value(json_object_get(condition, "type")), "DisruptionTarget"))
        convict(tenants, "eviction", pod, "came unannounced");
}

#include "support/tenants.h"

#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

/* Small, so that pods compete. Capacity may vanish for a while, but never exceeds these. */
#define NODES 4 /* The last has whole, counted cards. */
#define CARDS 2
#define CARD_MIB 16000
#define NODE_CPUS 12
#define QUOTA_MIB 24000
#define POD_NAMES 30 /* Few, so that names are reused. */

#define RECORD "hami.io/vgpu-devices-allocated"

static int pick(struct tenants *tenants, int count)
{
    return (int)rng_between(tenants->rng, 0, count - 1);
}

static json_t *make_inventory(struct tenants *tenants, int node)
{
    struct buf text = {0};
    for (int card = 0; card < CARDS; card++) {
        if (pick(tenants, 12))
            buf_printf(&text, "GPU-%d-%d,4,%d,100,NVIDIA T4,0,%s:", node, card, CARD_MIB,
                       pick(tenants, 12) ? "true" : "false");
    }
    json_t *inventory = json_string(pick(tenants, 20) ? buf_text(&text) : "GPU-0,4,160");
    buf_free(&text);
    return inventory;
}

static void publish_node(struct tenants *tenants, int node)
{
    bool counted = node == NODES - 1;
    int gpus = counted ? CARDS : 4 * CARDS;
    json_t *metadata =
        json_pack("{s:o, s:{s:o}, s:{s:o*}}", "name", json_sprintf("node-%d", node), "labels",
                  "host", json_sprintf("node-%d", node), "annotations",
                  "hami.io/node-nvidia-register", counted ? NULL : make_inventory(tenants, node));
    json_t *allocatable =
        json_pack("{s:i, s:i, s:i}", "pods", 110, "cpu", pick(tenants, 10) ? NODE_CPUS : 1,
                  "nvidia.com/gpu", pick(tenants, 10) ? gpus : 0);
    json_t *object =
        json_pack("{s:o, s:{s:b}, s:{s:o}}", "metadata", metadata, "spec", "unschedulable",
                  !pick(tenants, 10), "status", "allocatable", allocatable);
    store_put(tenants->store, "nodes", object);
    json_decref(object);
}

static json_t *make_container(struct tenants *tenants, const char *name, int cpus)
{
    static const int sizes_mib[] = {0, 4000, 6000, 6000, 10000};
    json_t *limits = json_pack("{s:i}", "cpu", cpus);
    int size_mib = sizes_mib[pick(tenants, COUNT_OF(sizes_mib))];
    if (pick(tenants, 6))
        merge_patch(limits, json_pack("{s:i, s:i}", "nvidia.com/gpu", pick(tenants, 8) ? 1 : 2,
                                      "nvidia.com/gpumem", size_mib));
    return json_pack("{s:s, s:{s:o}}", "name", name, "resources", "limits", limits);
}

static json_t *make_spec(struct tenants *tenants)
{
    json_t *main = make_container(tenants, "main", 1 + pick(tenants, 3));
    json_t *spec =
        json_pack("{s:s, s:i, s:[o]}", "schedulerName", pick(tenants, 15) ? "allot" : "other",
                  "priority", pick(tenants, 3), "containers", main);
    if (!pick(tenants, 4)) {
        json_t *init = make_container(tenants, "init", 0);
        if (pick(tenants, 2))
            json_object_set_new(init, "restartPolicy", json_string("Always"));
        json_object_set_new(spec, "initContainers", json_pack("[o]", init));
    }
    if (!pick(tenants, 10))
        json_object_set_new(spec, "schedulingGates", json_pack("[{s:s}]", "name", "gate"));
    return spec;
}

static void create_pod(struct tenants *tenants, const char *name)
{
    json_t *metadata = json_pack("{s:s, s:s, s:o}", "name", name, "namespace",
                                 pick(tenants, 3) ? "open" : "capped", "uid",
                                 json_sprintf("uid-%d", tenants->pods_made++));
    json_t *pod = json_pack("{s:o, s:o}", "metadata", metadata, "spec", make_spec(tenants));
    store_put(tenants->store, "pods", pod);
    json_decref(pod);
}

static void remove_pod(struct tenants *tenants, json_t *pod)
{
    json_object_del(tenants->placed, member_text(pod, "metadata", "uid"));
    store_delete(tenants->store, "pods", member_text(pod, "metadata", "name"));
}

static void change_pod(struct tenants *tenants, json_t *pod)
{
    static const char *const patches[] = {
        "{\"metadata\": {\"deletionTimestamp\": \"2030-01-01T00:00:00Z\"}}",
        "{\"metadata\": {\"annotations\": {\"" RECORD "\": \"garbled\"}}}",
        "{\"status\": {\"phase\": \"Succeeded\"}}",
        "{\"spec\": {\"schedulingGates\": null}}",
        "{\"metadata\": {\"labels\": {\"touched\": \"yes\"}}}",
    };
    int choice = pick(tenants, 2 * COUNT_OF(patches));
    if (choice >= (int)COUNT_OF(patches)) {
        remove_pod(tenants, pod);
        return;
    }
    merge_patch(pod, json_loads(patches[choice], 0, NULL));
    if (member(pod, "status", "phase"))
        json_object_del(tenants->placed, member_text(pod, "metadata", "uid"));
    store_put(tenants->store, "pods", pod);
}

void tenants_act(struct tenants *tenants)
{
    char name[sizeof "node-2147483647"];
    if (pick(tenants, 6)) {
        snprintf(name, sizeof name, "pod-%d", pick(tenants, POD_NAMES));
        json_t *pod = store_get(tenants->store, "pods", name);
        if (pod)
            change_pod(tenants, pod);
        else
            create_pod(tenants, name);
        return;
    }
    int node = pick(tenants, NODES);
    snprintf(name, sizeof name, "node-%d", node);
    if (!pick(tenants, 8) && store_get(tenants->store, "nodes", name))
        store_delete(tenants->store, "nodes", name);
    else
        publish_node(tenants, node);
}

void tenants_finish_deletions(struct tenants *tenants)
{
    json_t *pods = store_all(tenants->store, "pods");
    for (void *at = json_object_iter(pods); at;) {
        json_t *pod = json_object_iter_value(at);
        at = json_object_iter_next(pods, at);
        if (member(pod, "metadata", "deletionTimestamp"))
            remove_pod(tenants, pod);
    }
}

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

static void judge_bind(void *context, json_t *pod)
{
    struct tenants *tenants = context;
    const char *uid = member_text(pod, "metadata", "uid");
    json_t *placed = tenants->placed;
    json_object_set_new(placed, uid, json_deep_copy(pod));
    tenants->binds++;

    struct use use = {0};
    for (void *at = json_object_iter(placed); at; at = json_object_iter_next(placed, at)) {
        json_t *other = json_object_iter_value(at);
        add_use(&use, other,
                json_equal(member(other, "spec", "nodeName"), member(pod, "spec", "nodeName")),
                text_equal(member_text(other, "metadata", "namespace"), "capped"));
    }
    const char *broken = broken_promise(&use);
    if (member(pod, "spec", "schedulingGates") ||
        !text_equal(member_text(pod, "spec", "schedulerName"), "allot"))
        broken = "was not the scheduler's to make";
    if (broken && !tenants->wronged)
        err_set(&tenants->wrong, "the bind of %s %s", uid, broken);
    tenants->wronged |= broken != NULL;
}

void tenants_init(struct tenants *tenants, struct store *store, struct rng *rng)
{
    *tenants = (struct tenants){store, rng, .placed = json_object()};
    store->on_bind = judge_bind;
    store->context = tenants;
    json_t *quota =
        json_pack("{s:{s:s, s:s}, s:{s:{s:i}}}", "metadata", "name", "gpus", "namespace", "capped",
                  "spec", "hard", "limits.nvidia.com/gpumem", QUOTA_MIB);
    store_put(store, "resourcequotas", quota);
    json_decref(quota);
    for (int node = 0; node < NODES; node++)
        publish_node(tenants, node);
}

void tenants_free(struct tenants *tenants)
{
    json_decref(tenants->placed);
}

/*
 * Times the core as it plans a reclaim for one large gang, on nodes that another queue has filled.
 * Prints a line of JSON for each case, and fails if a plan does not do its job.
 *
 * Usage: reclaim-plan NODES
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/number.h"
#include "base/yaml.h"
#include "dialect/kinds.h"
#include "sched/sched.h"

#define CARDS_PER_NODE 8
#define CLAIMED_CARDS 512
#define NODES_FEWEST (4 * CLAIMED_CARDS / CARDS_PER_NODE) /* So that both shares have slack. */
#define NODES_MOST 100000
#define VICTIM_GANG_SIZE 10 /* These straddle nodes, so that evictions spill over. */
#define NOW_MS 0
#define BORROWER "borrower"
#define OWNER "owner"

struct setup {
    int64_t nodes;
    bool lists_cards;     /* As HAMi's plugin does. NVIDIA's only counts them. */
    int member_cards;     /* For each pod of the gang that reclaims. */
    int victim_gang_size; /* 1 for lone pods. */
};

struct cluster {
    struct setup setup;
    const struct dialect *dialect;
    struct sched sched;
    struct arena arena;
    VEC(const char *) victims;
};

static void require(bool holds, const char *complaint)
{
    if (holds)
        return;
    fprintf(stderr, "reclaim-plan: %s\n", complaint);
    exit(EXIT_FAILURE);
}

static bool on_manifest(void *context, const struct value *root, struct err *err)
{
    (void)err;
    struct cluster *cluster = context;
    enum kind kind = kind_named(NULL, value_get_text(root, "kind"));
    struct object *object = object_decode(cluster->dialect, kind, root);
    require(!object->fault, object->fault);
    sched_put(&cluster->sched, object, NOW_MS);
    return true;
}

static void put(struct cluster *cluster, const char *format, ...) PRINTF_LIKE(2);

static void put(struct cluster *cluster, const char *format, ...)
{
    struct buf text = {0};
    struct err err;
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    require(yaml_read(buf_text(&text), text.length, on_manifest, cluster, &err), err.text);
    buf_free(&text);
}

static void put_queue(struct cluster *cluster, const char *name)
{
    put(cluster, "{kind: Queue, metadata: {name: %s}, spec: {deserved: {nvidia.com/gpu: %jd}}}",
        name, (intmax_t)(cluster->setup.nodes * CARDS_PER_NODE / 2));
}

static void put_group(struct cluster *cluster, const char *name, const char *queue, int members)
{
    put(cluster,
        "{kind: PodGroup, metadata: {name: %s, uid: %s}, spec: {queue: %s, minMember: %d}}", name,
        name, queue, members);
}

static void put_node(struct cluster *cluster, int node)
{
    struct buf cards = {0};
    for (int card = 0; card < CARDS_PER_NODE; card++)
        buf_printf(&cards, "GPU-%d-%d,10,81920,100,NVIDIA-H100,0,true:", node, card);
    put(cluster,
        "{kind: Node, metadata: {name: node-%d, annotations: {%s: '%s'}},"
        " status: {allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: %d}}}",
        node, cluster->setup.lists_cards ? "hami.io/node-nvidia-register" : "unread",
        buf_text(&cards), CARDS_PER_NODE);
    buf_free(&cards);
}

static void put_pod(struct cluster *cluster, const char *name, const char *annotations,
                    const char *node, int cards)
{
    put(cluster,
        "{kind: Pod, metadata: {name: %s, uid: %s, resourceVersion: 1, annotations: {%s}},"
        " spec: {nodeName: '%s', containers: [{name: main,"
        " resources: {limits: {cpu: %d, memory: %dGi, nvidia.com/gpu: %d}}}]}}",
        name, name, annotations, node, cards, cards, cards);
}

/* One pod for each card, in the order of the cards. */
static void put_borrower(struct cluster *cluster, int index)
{
    struct arena *arena = &cluster->arena;
    int size = cluster->setup.victim_gang_size;
    int node = index / CARDS_PER_NODE;
    const char *annotations = "scheduling.volcano.sh/queue-name: " BORROWER;
    if (size > 1) {
        const char *group = arena_printf(arena, "gang-%d", index / size);
        if (index % size == 0)
            put_group(cluster, group, BORROWER,
                      (int)min64(size, cluster->setup.nodes * CARDS_PER_NODE - index));
        annotations = arena_printf(arena, "scheduling.k8s.io/group-name: %s", group);
    }
    if (cluster->setup.lists_cards)
        annotations = arena_printf(
            arena, "%s, hami.io/vgpu-devices-allocated: 'GPU-%d-%d,NVIDIA,81920,100:;'",
            annotations, node, index % CARDS_PER_NODE);
    put_pod(cluster, arena_printf(arena, "pod-%d", index), annotations,
            arena_printf(arena, "node-%d", node), 1);
}

static int member_count(struct setup setup)
{
    return CLAIMED_CARDS / setup.member_cards;
}

/* The cluster is at rest when the gang arrives. */
static void populate(struct cluster *cluster)
{
    struct setup setup = cluster->setup;
    put_queue(cluster, BORROWER);
    put_queue(cluster, OWNER);
    for (int node = 0; node < setup.nodes; node++)
        put_node(cluster, node);
    for (int index = 0; index < setup.nodes * CARDS_PER_NODE; index++)
        put_borrower(cluster, index);
    struct intent intent;
    require(!sched_place_step(&cluster->sched, NOW_MS, &intent), "the cluster is not at rest");

    put_group(cluster, "large", OWNER, member_count(setup));
    for (int index = 0; index < member_count(setup); index++)
        put_pod(cluster, arena_printf(&cluster->arena, "large-%d", index),
                "scheduling.k8s.io/group-name: large", "", setup.member_cards);
}

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * SECOND_MS * MILLISECOND_NS + now.tv_nsec;
}

/* Returns how long the step took. */
static int64_t plan(struct cluster *cluster)
{
    struct intent intent;
    int64_t began_ns = cpu_ns();
    sched_place_step(&cluster->sched, NOW_MS, &intent);
    int64_t took_ns = cpu_ns() - began_ns;
    for (const struct intent *each = &intent; each; each = each->next) {
        require(each->kind == INTENT_HOLD, "the gang holds no room");
        for (size_t i = 0; i < each->victims.count; i++)
            VEC_PUSH(&cluster->victims, arena_strdup(&cluster->arena, each->victims.items[i]));
    }
    return took_ns;
}

/* Its victims must be enough and few, and leave no gang in part. */
static void check_plan(struct cluster *cluster)
{
    struct sched *sched = &cluster->sched;
    int size = cluster->setup.victim_gang_size;
    int64_t count = (int64_t)cluster->victims.count;
    require(count >= CLAIMED_CARDS, "the plan has too few victims");
    require(count <= (int64_t)CLAIMED_CARDS * (size > 1 ? 2 : 1), "the plan has too many victims");
    for (size_t i = 0; i < cluster->victims.count; i++)
        sched_remove(sched, KIND_POD, cluster->victims.items[i], NOW_MS);
    MAP_FOR_EACH (entry, &sched->ledger.gangs.by_key) {
        const struct gang *gang = entry->value;
        require(!gang->spec || !gang->members.count ||
                    (int64_t)gang->members.count == gang->spec->least,
                "a gang is left in part");
    }
    int binds = 0;
    for (struct intent intent; sched_place_step(sched, NOW_MS, &intent);) {
        for (const struct intent *each = &intent; each; each = each->next) {
            require(!each->victims.count, "the gang needs more victims than were planned");
            binds += each->kind == INTENT_BIND;
        }
    }
    require(binds == member_count(cluster->setup), "the gang does not start once they are gone");
}

static void measure(const struct dialect *dialect, struct setup setup)
{
    struct cluster cluster = {setup, .dialect = dialect};
    /* Offline, the first step names the victims, and does not wait for nominations to show. */
    sched_init(&cluster.sched, (struct sched_options){.sharing.reclaim = true, .offline = true});
    populate(&cluster);
    int64_t took_ns = plan(&cluster);
    check_plan(&cluster);
    printf("{\"lists_cards\": %s, \"members\": %d, \"member_cards\": %d, "
           "\"victim_gang_size\": %d, \"victims\": %zu, \"cpu_ms\": %.1f}\n",
           setup.lists_cards ? "true" : "false", member_count(setup), setup.member_cards,
           setup.victim_gang_size, cluster.victims.count, (double)took_ns / MILLISECOND_NS);
    sched_free(&cluster.sched);
    VEC_FREE(&cluster.victims);
    arena_free(&cluster.arena);
}

int main(int count, char **arguments)
{
    int64_t nodes = 0;
    if (count != 2 || !text_to_int(arguments[1], &nodes) || nodes < NODES_FEWEST ||
        nodes > NODES_MOST) {
        fprintf(stderr, "reclaim-plan needs from %d to %d nodes\n", NODES_FEWEST, NODES_MOST);
        return EXIT_FAILURE;
    }
    struct dialect dialect;
    struct err err;
    dialect_init(&dialect);
    require(dialect_finish(&dialect, &err), err.text);
    for (int lists_cards = 0; lists_cards <= 1; lists_cards++) {
        measure(&dialect, (struct setup){nodes, lists_cards, CARDS_PER_NODE, 1});
        measure(&dialect, (struct setup){nodes, lists_cards, CARDS_PER_NODE, VICTIM_GANG_SIZE});
        measure(&dialect, (struct setup){nodes, lists_cards, 1, 1});
        measure(&dialect, (struct setup){nodes, lists_cards, 1, VICTIM_GANG_SIZE});
    }
    dialect_free(&dialect);
    return EXIT_SUCCESS;
}

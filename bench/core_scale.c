/*
 * Times the core as pods of a trace's shapes come and go on nodes of 8 cards. Once 90% of the cards
 * are asked for, each arrival makes random pods leave. Decoding is not timed. Then it times the
 * same turnover before and after pods are added that cannot fit. Prints one line of JSON.
 *
 * Usage: core-scale PODS.csv NODES PODS MISFITS
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/number.h"
#include "base/rng.h"
#include "sched/sched.h"
#include "sim/trace_objects.h"

#define CARDS_PER_NODE 8
#define NODE_CPU_MILLI 128000
#define NODE_MEMORY_MIB 786432
#define LOAD_PERCENT 90
#define BATCH 256
#define TURNOVER_PODS 50000
#define COUNT_MAX 10000000
#define USUAL_MODEL "usual"
#define BUSY_MODEL "busy" /* Of one more node, which is always full. */
#define NOW_MS 0

struct tenant {
    size_t number;
    int64_t demand;
};

struct cluster {
    struct dialect dialect;
    struct trace trace;
    struct sched sched;
    struct rng rng;
    VEC(struct tenant) tenants;
    int64_t demand, demand_max;
    size_t pods_made, placed;
};

static void require(bool holds, const char *complaint)
{
    if (holds)
        return;
    fprintf(stderr, "core-scale: %s\n", complaint);
    exit(EXIT_FAILURE);
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / (double)(SECOND_MS * MILLISECOND_NS);
}

static void add_node(struct cluster *cluster, const char *name, const char *model)
{
    const struct trace_node node = {name, model, NODE_CPU_MILLI, NODE_MEMORY_MIB, CARDS_PER_NODE};
    sched_put(&cluster->sched, trace_node_object(&cluster->dialect, &node), NOW_MS);
}

static struct trace_pod draw_pod(struct cluster *cluster)
{
    struct trace_pod pod =
        cluster->trace.pods.items[rng_next(&cluster->rng) % cluster->trace.pods.count];
    pod.models.count = 0;
    return pod;
}

static struct pod *make_pod(struct cluster *cluster, struct trace_pod pod)
{
    return trace_pod_object(&cluster->dialect, &pod, cluster->pods_made++);
}

static void place_all(struct cluster *cluster)
{
    struct intent intent;
    while (sched_place_step(&cluster->sched, NOW_MS, &intent))
        cluster->placed += intent.kind == INTENT_BIND;
}

static void offer(struct cluster *cluster, struct pod *pod)
{
    sched_put(&cluster->sched, &pod->object, NOW_MS);
    place_all(cluster);
}

static void evict_random(struct cluster *cluster)
{
    size_t index = rng_next(&cluster->rng) % cluster->tenants.count;
    struct tenant tenant = cluster->tenants.items[index];
    VEC_REMOVE(&cluster->tenants, index);
    cluster->demand -= tenant.demand;
    sched_remove(&cluster->sched, KIND_POD, trace_uid(tenant.number).text, NOW_MS);
    place_all(cluster);
}

static double time_batch(struct cluster *cluster, size_t count)
{
    struct pod *pods[BATCH];
    struct tenant tenants[BATCH];
    for (size_t i = 0; i < count; i++) {
        struct trace_pod row = draw_pod(cluster);
        tenants[i] = (struct tenant){cluster->pods_made, trace_pod_demand(&row)};
        pods[i] = make_pod(cluster, row);
    }
    double start = cpu_seconds();
    for (size_t i = 0; i < count; i++) {
        while (cluster->tenants.count && cluster->demand + tenants[i].demand > cluster->demand_max)
            evict_random(cluster);
        VEC_PUSH(&cluster->tenants, tenants[i]);
        cluster->demand += tenants[i].demand;
        offer(cluster, pods[i]);
    }
    return cpu_seconds() - start;
}

/* Returns placements for each second of CPU. */
static double turn_over(struct cluster *cluster, int64_t pods)
{
    size_t placed_before = cluster->placed;
    double seconds = 0;
    for (int64_t left = pods; left > 0; left -= BATCH)
        seconds += time_batch(cluster, (size_t)min64(left, BATCH));
    return (double)(cluster->placed - placed_before) / seconds;
}

static void add_busy_node(struct cluster *cluster)
{
    static const char *const models[] = {BUSY_MODEL};
    add_node(cluster, BUSY_MODEL, BUSY_MODEL);
    offer(cluster, make_pod(cluster, (struct trace_pod){BUSY_MODEL, NODE_CPU_MILLI, NODE_MEMORY_MIB,
                                                        CARDS_PER_NODE, MILLI,
                                                        .models = STRINGS_OF(models)}));
}

/* In turn they want the busy node, a model that no node has, and more cards than any node has. */
static void add_misfits(struct cluster *cluster, int64_t count)
{
    static const char *const models[] = {BUSY_MODEL, "absent"};
    size_t placed_before = cluster->placed;
    for (size_t i = 0; i < (size_t)count; i++) {
        struct trace_pod pod = draw_pod(cluster);
        size_t sort = i % (COUNT_OF(models) + 1);
        pod.cpu_milli = max64(1, pod.cpu_milli);
        pod.card_milli = pod.cards ? pod.card_milli : MILLI;
        if (sort < COUNT_OF(models))
            pod.models = (struct strings){(const char **)&models[sort], 1};
        else
            pod.cards = CARDS_PER_NODE + 1;
        offer(cluster, make_pod(cluster, pod));
    }
    require(cluster->placed == placed_before, "a pod that cannot fit was placed");
}

static int64_t read_count(const char *text)
{
    int64_t count;
    require(text_to_int(text, &count) && count >= 0 && count <= COUNT_MAX,
            "a count is out of range");
    return count;
}

static void set_up(struct cluster *cluster, const char *path, int64_t nodes)
{
    struct err err;
    dialect_init(&cluster->dialect);
    require(dialect_finish(&cluster->dialect, &err) && trace_read_pods(&cluster->trace, path, &err),
            err.text);
    require(cluster->trace.pods.count && nodes, "there must be pods and nodes");
    sched_init(&cluster->sched, (struct sched_options){.preemption = true, .offline = true});
    cluster->demand_max = nodes * CARDS_PER_NODE * MILLI * LOAD_PERCENT / WHOLE_PERCENT;
    for (int64_t i = 0; i < nodes; i++)
        add_node(cluster, trace_uid((size_t)i).text, USUAL_MODEL);
    add_busy_node(cluster);
    cluster->placed = 0;
}

int main(int argc, char **argv)
{
    static struct cluster cluster; /* Left for the exit to free. */
    require(argc == 5, "usage: core-scale PODS.csv NODES PODS MISFITS");
    int64_t pods = read_count(argv[3]);
    int64_t misfits = read_count(argv[4]);
    require(pods > 0, "there must be pods to offer");
    set_up(&cluster, argv[1], read_count(argv[2]));

    double rate = turn_over(&cluster, pods);
    printf("{\"placed\": %zu, \"per_second\": %.0f", cluster.placed, rate);
    if (misfits) {
        printf(", \"without_misfits\": %.0f", turn_over(&cluster, TURNOVER_PODS));
        add_misfits(&cluster, misfits);
        printf(", \"with_misfits\": %.0f", turn_over(&cluster, TURNOVER_PODS));
    }
    printf("}\n");
    return EXIT_SUCCESS;
}

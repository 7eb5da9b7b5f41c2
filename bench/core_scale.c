/*
 * Times the core as pods of a trace's shapes come and go on nodes of 8 cards. Once 90% of the cards
 * are asked for, each arrival makes random pods leave. Decoding is not timed. Then it times the
 * same turnover without and with pods that cannot fit, of each sort. Prints lines of JSON.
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
#define TURNOVER_PODS 20000
#define GANG_SIZE 8
#define COUNT_MAX 10000000
#define USUAL_MODEL "usual"
#define BUSY_MODEL "busy" /* Of one more node, which is always full. */

enum misfit_sort {
    MISFITS_LONE,
    MISFITS_UNIQUE,
    MISFITS_IN_GANGS,
    MISFIT_SORT_COUNT
};

static const char *const misfit_names[] = {"lone", "each of its own shape", "in gangs"};

struct tenant {
    size_t number;
    int64_t demand;
};

struct cluster {
    struct dialect dialect;
    struct trace trace;
    struct sched sched;
    struct rng rng;
    int64_t now_ms;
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
    sched_put(&cluster->sched, trace_node_object(&cluster->dialect, &node), cluster->now_ms);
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
    while (sched_place_step(&cluster->sched, cluster->now_ms, &intent))
        cluster->placed += intent.kind == INTENT_BIND;
}

static void offer(struct cluster *cluster, struct pod *pod)
{
    sched_put(&cluster->sched, &pod->object, cluster->now_ms);
    place_all(cluster);
}

static void evict_random(struct cluster *cluster)
{
    size_t index = rng_next(&cluster->rng) % cluster->tenants.count;
    struct tenant tenant = cluster->tenants.items[index];
    VEC_REMOVE(&cluster->tenants, index);
    cluster->demand -= tenant.demand;
    sched_remove(&cluster->sched, KIND_POD, trace_uid(tenant.number).text, cluster->now_ms);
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
static struct trace_pod draw_misfit(struct cluster *cluster, size_t turn)
{
    static const char *models[] = {BUSY_MODEL, "absent"};
    struct trace_pod row = draw_pod(cluster);
    size_t obstacle = turn % (COUNT_OF(models) + 1);
    row.cpu_milli = max64(1, row.cpu_milli);
    row.card_milli = row.cards ? row.card_milli : MILLI;
    if (obstacle < COUNT_OF(models))
        row.models = (struct strings){&models[obstacle], 1};
    else
        row.cards = CARDS_PER_NODE + 1;
    return row;
}

static void put_gang(struct cluster *cluster, struct trace_pod row, size_t number)
{
    row.cpu_milli = NODE_CPU_MILLI / 2; /* Too much for the busy node even if it were empty. */
    for (int member = 0; member < GANG_SIZE; member++) {
        struct pod *pod = make_pod(cluster, row);
        const char *job = arena_printf(&pod->object.arena, "default/job-%zu", number);
        struct membership *membership = arena_alloc(&pod->object.arena, 1, sizeof *membership);
        *membership = (struct membership){KIND_BATCH_JOB, job, .least = GANG_SIZE};
        pod->membership = membership;
        sched_put(&cluster->sched, &pod->object, cluster->now_ms);
    }
}

static void add_misfits(struct cluster *cluster, enum misfit_sort sort, int64_t count)
{
    size_t placed_before = cluster->placed;
    size_t end = cluster->pods_made + (size_t)count;
    for (size_t turn = 0; cluster->pods_made < end; turn++) {
        struct trace_pod row = draw_misfit(cluster, turn);
        row.memory_mib = sort == MISFITS_UNIQUE ? (int64_t)turn + 1 : row.memory_mib;
        if (sort == MISFITS_IN_GANGS)
            put_gang(cluster, row, turn);
        else
            sched_put(&cluster->sched, &make_pod(cluster, row)->object, cluster->now_ms);
    }
    place_all(cluster);
    require(cluster->placed == placed_before, "a pod that cannot fit was placed");
}

static void report_all(struct cluster *cluster)
{
    struct intent intent;
    do
        place_all(cluster);
    while (sched_report_step(&cluster->sched, cluster->now_ms, &intent));
}

/* Lets as much time pass as it takes for every reason to be worked out again. Returns the CPU that
 * this costs, as a percentage of that time. */
static double refresh_reasons(struct cluster *cluster)
{
    int64_t pause_ms = reports_sleepers_pause_ms(&cluster->sched.reports);
    double start = cpu_seconds();
    cluster->now_ms += pause_ms;
    report_all(cluster);
    return (cpu_seconds() - start) * SECOND_MS * WHOLE_PERCENT / (double)pause_ms;
}

static void measure_misfits(struct cluster *cluster, enum misfit_sort sort, int64_t count)
{
    double without = turn_over(cluster, TURNOVER_PODS);
    size_t first = cluster->pods_made;
    double start = cpu_seconds();
    add_misfits(cluster, sort, count);
    double seconds = cpu_seconds() - start;
    size_t end = cluster->pods_made;
    double with = turn_over(cluster, TURNOVER_PODS);
    printf("{\"sort\": \"%s\", \"without\": %.0f, \"with\": %.0f, \"first_try_ms\": %.3f",
           misfit_names[sort], without, with, seconds * SECOND_MS / (double)count);
    if (sort != MISFITS_UNIQUE) /* One round of these would take a benchmark too long. */
        printf(", \"reasons_percent\": %.2f", refresh_reasons(cluster));
    printf("}\n");
    for (size_t number = first; number < end; number++)
        sched_remove(&cluster->sched, KIND_POD, trace_uid(number).text, cluster->now_ms);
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
    sched_init(&cluster->sched,
               (struct sched_options){.preemption = true, .sharing.preempt = true});
    cluster->demand_max = nodes * CARDS_PER_NODE * MILLI * LOAD_PERCENT / WHOLE_PERCENT;
    for (int64_t i = 0; i < nodes; i++)
        add_node(cluster, trace_uid((size_t)i).text, USUAL_MODEL);
    add_busy_node(cluster);
    cluster->placed = 0;
}

int main(int argc, char **argv)
{
    static struct cluster cluster; /* Left for the exit to free. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    require(argc == 5, "usage: core-scale PODS.csv NODES PODS MISFITS");
    int64_t pods = read_count(argv[3]);
    int64_t misfits = read_count(argv[4]);
    require(pods > 0, "there must be pods to offer");
    set_up(&cluster, argv[1], read_count(argv[2]));

    double rate = turn_over(&cluster, pods);
    printf("{\"placed\": %zu, \"per_second\": %.0f}\n", cluster.placed, rate);
    for (enum misfit_sort sort = 0; misfits && sort < MISFIT_SORT_COUNT; sort++)
        measure_misfits(&cluster, sort, misfits);
    return EXIT_SUCCESS;
}

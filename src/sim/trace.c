#include "sim/trace.h"

#include <inttypes.h>

#include "base/csv.h"
#include "base/file.h"
#include "base/number.h"
#include "base/rng.h"
#include "sim/input.h"

#define AMOUNT_MAX INT32_MAX
#define SECONDS_MAX (INT64_C(1) << 40)
#define TIME_COLUMNS 2

struct reading {
    struct trace *trace;
    struct csv csv;
    struct map node_names;
};

typedef bool row_reader(struct reading *reading, struct err *err);

static bool read_rows(struct trace *trace, const char *path, struct strings columns,
                      row_reader *read_row, struct err *err)
{
    struct reading reading = {.trace = trace};
    struct buf text = {0};
    const char *name = text_equal(path, "-") ? "standard input" : path;
    bool ok =
        file_read_text(path, &text, err) && csv_begin(&reading.csv, name, &text, columns, err);
    for (enum csv_step step; ok && (step = csv_next(&reading.csv, err)) != CSV_END;)
        ok = step == CSV_ROW && read_row(&reading, err);
    map_free(&reading.node_names);
    csv_free(&reading.csv);
    buf_free(&text);
    return ok;
}

static bool read_name(struct reading *reading, const char *column, const char **name,
                      struct err *err)
{
    *name = arena_strdup(&reading->trace->arena, csv_text(&reading->csv, column));
    return **name || csv_complain(&reading->csv, column, err, "is no name");
}

static bool read_node(struct reading *reading, struct err *err)
{
    const struct csv *csv = &reading->csv;
    struct trace_node node = {.model =
                                  arena_strdup(&reading->trace->arena, csv_text(csv, "model"))};
    if (!read_name(reading, "sn", &node.name, err) ||
        !csv_integer(csv, "cpu_milli", 0, AMOUNT_MAX, &node.cpu_milli, err) ||
        !csv_integer(csv, "memory_mib", 0, AMOUNT_MAX, &node.memory_mib, err) ||
        !csv_integer(csv, "gpu", 0, NODE_CARDS_MAX, &node.cards, err))
        return false;
    if (map_get(&reading->node_names, node.name))
        return csv_complain(csv, "sn", err, "is in an earlier row too");
    map_put(&reading->node_names, node.name, reading);
    VEC_PUSH(&reading->trace->nodes, node);
    return true;
}

bool trace_read_nodes(struct trace *trace, const char *path, struct err *err)
{
    static const char *const columns[] = {"sn", "cpu_milli", "memory_mib", "gpu"};
    return read_rows(trace, path, STRINGS_OF(columns), read_node, err);
}

static struct strings read_models(struct reading *reading)
{
    struct strings models =
        text_split(&reading->trace->arena, csv_text(&reading->csv, "gpu_spec"), '|');
    size_t named = 0;
    for (size_t i = 0; i < models.count; i++) {
        if (*models.items[i])
            models.items[named++] = models.items[i];
    }
    return (struct strings){models.items, named};
}

static bool read_times(const struct csv *csv, struct trace_pod *pod, struct err *err)
{
    return csv_integer(csv, "creation_time", 0, SECONDS_MAX, &pod->created_s, err) &&
           (!*csv_text(csv, "deletion_time") ||
            csv_integer(csv, "deletion_time", pod->created_s, SECONDS_MAX, &pod->deleted_s, err));
}

static void add_pod(struct trace *trace, struct trace_pod pod)
{
    VEC_PUSH(&trace->arrivals, trace->pods.count);
    VEC_PUSH(&trace->pods, pod);
}

static bool read_pod(struct reading *reading, struct err *err)
{
    const struct csv *csv = &reading->csv;
    struct trace_pod pod = {.deleted_s = NEVER};
    if (reading->trace->pods.count == INPUT_PODS_MAX)
        return csv_complain(csv, "name", err,
                            "is one more than the %d pods that a simulation takes", INPUT_PODS_MAX);
    if (!read_name(reading, "name", &pod.name, err) ||
        !csv_integer(csv, "cpu_milli", 0, AMOUNT_MAX, &pod.cpu_milli, err) ||
        !csv_integer(csv, "memory_mib", 0, AMOUNT_MAX, &pod.memory_mib, err) ||
        !csv_integer(csv, "num_gpu", 0, POD_GRANTS_MAX, &pod.cards, err) ||
        (pod.cards && !csv_integer(csv, "gpu_milli", 1, MILLI, &pod.card_milli, err)) ||
        (reading->trace->is_timed && !read_times(csv, &pod, err)))
        return false;
    if (pod.cards)
        pod.models = read_models(reading);
    add_pod(reading->trace, pod);
    return true;
}

static int created_first(const void *left, const void *right, void *context)
{
    const struct trace_pod *pods = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    int order = compare64(pods[a].created_s, pods[b].created_s);
    return order ? order : (a > b) - (a < b);
}

bool trace_read_pods(struct trace *trace, const char *path, struct err *err)
{
    static const char *const names[] = {"name",      "cpu_milli",     "memory_mib",   "num_gpu",
                                        "gpu_milli", "creation_time", "deletion_time"};
    struct strings columns = STRINGS_OF(names);
    columns.count -= trace->is_timed ? 0 : TIME_COLUMNS;
    if (!read_rows(trace, path, columns, read_pod, err))
        return false;
    if (trace->is_timed && trace->arrivals.count)
        qsort_r(trace->arrivals.items, trace->arrivals.count, sizeof *trace->arrivals.items,
                created_first, trace->pods.items);
    return true;
}

void trace_free(struct trace *trace)
{
    VEC_FREE(&trace->nodes);
    VEC_FREE(&trace->pods);
    VEC_FREE(&trace->arrivals);
    arena_free(&trace->arena);
}

int64_t trace_capacity(const struct trace *trace)
{
    int64_t cards = 0;
    for (size_t i = 0; i < trace->nodes.count; i++)
        cards += trace->nodes.items[i].cards;
    return cards * MILLI;
}

int64_t trace_demand(const struct trace *trace)
{
    int64_t milli = 0;
    for (size_t i = 0; i < trace->arrivals.count; i++)
        milli += trace_pod_demand(&trace->pods.items[trace->arrivals.items[i]]);
    return milli;
}

void trace_shuffle(struct trace *trace, uint64_t seed)
{
    struct rng rng = {seed};
    size_t *arrivals = trace->arrivals.items;
    for (size_t count = trace->arrivals.count; count > 1; count--) {
        size_t drawn = rng_next(&rng) % count;
        size_t last = arrivals[count - 1];
        arrivals[count - 1] = arrivals[drawn];
        arrivals[drawn] = last;
    }
}

static bool top_up(struct trace *trace, int64_t lacking_milli, uint64_t seed)
{
    struct rng rng = {~seed}; /* Not the shuffle's numbers again. */
    size_t originals = trace->pods.count;
    while (trace->pods.count < INPUT_PODS_MAX) {
        struct trace_pod pod = trace->pods.items[rng_next(&rng) % originals];
        lacking_milli -= trace_pod_demand(&pod);
        if (lacking_milli < 0)
            return true;
        pod.name =
            arena_printf(&trace->arena, "%s-copy-%zu", pod.name, trace->pods.count - originals + 1);
        add_pod(trace, pod);
    }
    return false;
}

bool trace_set_demand(struct trace *trace, int64_t percent, uint64_t seed, struct err *err)
{
    int64_t wanted = trace_capacity(trace) * percent / WHOLE_PERCENT;
    int64_t demand = trace_demand(trace);
    if (!demand)
        return err_set(err, "no pod asks for a GPU");
    if (demand < wanted)
        return top_up(trace, wanted - demand, seed) ||
               err_set(err, "%" PRId64 "%% takes more than the %d pods that a simulation can have",
                       percent, INPUT_PODS_MAX);
    while (demand > wanted)
        demand -=
            trace_pod_demand(&trace->pods.items[trace->arrivals.items[--trace->arrivals.count]]);
    return true;
}

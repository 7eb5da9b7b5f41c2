#include "node/container_metrics.h"

#include <string.h>

#include "base/number.h"
#include "base/quantity.h"

#define SECOND_NS ((uint64_t)(SECOND_MS * MILLISECOND_NS))
#define LABEL_TEXTS_MAX 24

enum figure {
    MEMORY_LIMIT,
    MEMORY_USED,
    MEMORY_DESCRIBED,
    MEMORY_CONTEXT,
    MEMORY_MODULE,
    MEMORY_BUFFER,
    UTILIZATION,
    IDLE_SECONDS,
    MIG_INSTANCE,
    FIGURE_COUNT,
};

static const struct {
    const char *name, *legacy_name, *help;
} gauges[FIGURE_COUNT] = {
    {"hami_vgpu_memory_limit_bytes", "vGPU_device_memory_limit_in_bytes", "What it was granted."},
    {"hami_vgpu_memory_used_bytes", "vGPU_device_memory_usage_in_bytes", "What it uses."},
    {"hami_container_device_memory_bytes", "Device_memory_desc_of_container", "The same."},
    {"hami_vgpu_memory_context_bytes", NULL, "Of that, for contexts."},
    {"hami_vgpu_memory_module_bytes", NULL, "Of that, for code."},
    {"hami_vgpu_memory_buffer_bytes", NULL, "Of that, for data."},
    {"hami_container_device_utilization_ratio", "Device_utilization_desc_of_container",
     "Percent of the card's time."},
    {"hami_container_last_kernel_elapsed_seconds", "Device_last_kernel_of_container",
     "Since its last launch."},
    {"hami_mig_device_info", "MigInfo", "1 for each MIG instance that it has."},
};

/* One container on one card. */
struct row {
    const struct tenant *tenant;
    const struct ask *ask;
    size_t position;
    struct seat seat;
    const struct meter *meter;           /* Or NULL; */
    const struct mig_instance *instance; /* likewise. */
};

struct table {
    const struct site *site;
    struct arena arena;
    VEC(struct row) rows;
};

struct label_list {
    const char *texts[LABEL_TEXTS_MAX + 1];
    size_t count;
};

static const struct meter *meter_of(const struct leash *leash, const struct gpu *gpu)
{
    for (size_t i = 0; leash && i < leash->limits.card_count; i++) {
        if (strncmp(leash->limits.cards[i].uuid, gpu->uuid, LIMITER_UUID_SIZE) == 0)
            return &leash->meters[i];
    }
    return NULL;
}

static void add_rows(struct table *table, const struct tenant *tenant, const struct ask *ask)
{
    struct seats seats = seats_of(&table->site->catalog, tenant, ask, &table->arena);
    for (size_t i = 0; i < seats.count; i++) {
        const struct seat *seat = &seats.items[i];
        const struct gpu *gpu = seat->card->gpu;
        VEC_PUSH(&table->rows,
                 (struct row){tenant, ask, i, *seat, meter_of(ask->leash, gpu),
                              seat->partition ? partition_instance(gpu, seat->partition) : NULL});
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    if (a->tenant != b->tenant)
        return strcmp(a->tenant->key, b->tenant->key);
    return a->ask != b->ask ? compare64(a->ask - b->ask, 0)
                            : compare64((int64_t)a->position, (int64_t)b->position);
}

/* A whole card has no limiter to ask, but all its use is its one tenant's. */
static int64_t use_of(const struct row *row, enum reading reading)
{
    if (row->meter)
        return reading == READING_USED_BYTES ? meter_used_bytes(row->meter)
                                             : row->meter->utilization;
    return !row->seat.partition && seat_is_whole(&row->seat)
               ? row->seat.card->gpu->readings[reading]
               : NOT_REPORTED;
}

static int64_t part_of(const struct row *row, enum limiter_memory_kind kind)
{
    return row->meter ? meter_bytes(row->meter, kind) : NOT_REPORTED;
}

static int64_t idle_seconds(const struct table *table, const struct row *row)
{
    uint64_t launch_ns = row->meter ? row->meter->usage.last_launch_ns : 0;
    uint64_t now_ns = table->site->meters.read_ns;
    if (!launch_ns)
        return NOT_REPORTED;
    return launch_ns < now_ns ? (int64_t)((now_ns - launch_ns) / SECOND_NS) : 0;
}

static int64_t value_of(const struct table *table, const struct row *row, enum figure figure)
{
    const int64_t values[FIGURE_COUNT] = {
        [MEMORY_LIMIT] = row->seat.memory_mib * MIB,
        [MEMORY_USED] = use_of(row, READING_USED_BYTES),
        [MEMORY_DESCRIBED] = use_of(row, READING_USED_BYTES),
        [MEMORY_CONTEXT] = part_of(row, LIMITER_MEMORY_CONTEXT),
        [MEMORY_MODULE] = part_of(row, LIMITER_MEMORY_MODULE),
        [MEMORY_BUFFER] = part_of(row, LIMITER_MEMORY_BUFFER),
        [UTILIZATION] = use_of(row, READING_UTILIZATION),
        [IDLE_SECONDS] = idle_seconds(table, row),
        [MIG_INSTANCE] = row->instance ? 1 : NOT_REPORTED,
    };
    return values[figure];
}

static void add_label(struct label_list *labels, const char *name, const char *value)
{
    labels->texts[labels->count++] = name;
    labels->texts[labels->count++] = value;
}

static const char *decimal(struct table *table, int64_t number)
{
    return arena_printf(&table->arena, "%jd", (intmax_t)max64(number, 0));
}

static struct label_list labels_of(struct table *table, const struct row *row, enum figure figure,
                                   bool is_legacy)
{
    struct label_list labels = {0};
    add_label(&labels, is_legacy ? "podnamespace" : "namespace", row->tenant->ns);
    add_label(&labels, is_legacy ? "podname" : "pod", row->tenant->name);
    add_label(&labels, is_legacy ? "ctrname" : "container", row->ask->container);
    add_label(&labels, is_legacy ? "vdeviceid" : "vdevice_index",
              decimal(table, (int64_t)row->position));
    add_label(&labels, is_legacy ? "deviceuuid" : "device_uuid", row->seat.card->gpu->uuid);
    add_label(&labels, "zone", "vGPU");
    if (figure == MEMORY_DESCRIBED && is_legacy) {
        add_label(&labels, "context", decimal(table, part_of(row, LIMITER_MEMORY_CONTEXT)));
        add_label(&labels, "module", decimal(table, part_of(row, LIMITER_MEMORY_MODULE)));
        add_label(&labels, "data", decimal(table, part_of(row, LIMITER_MEMORY_BUFFER)));
        add_label(&labels, "offset", "0");
    } else if (figure == MIG_INSTANCE && is_legacy) {
        add_label(&labels, "instanceid", decimal(table, row->instance->gpu_instance));
    } else if (figure == MIG_INSTANCE) {
        add_label(&labels, "mig_uuid", row->instance->uuid);
        add_label(&labels, "profile", row->instance->name);
        add_label(&labels, "gpu_instance_id", decimal(table, row->instance->gpu_instance));
        add_label(&labels, "compute_instance_id", decimal(table, row->instance->compute_instance));
    }
    return labels;
}

static void write_gauges(struct table *table, bool is_legacy, struct metrics *metrics)
{
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        const char *name = is_legacy ? gauges[figure].legacy_name : gauges[figure].name;
        if (name)
            metrics_gauge(metrics, name, gauges[figure].help);
        for (size_t i = 0; name && i < table->rows.count; i++) {
            int64_t value = value_of(table, &table->rows.items[i], figure);
            if (value == NOT_REPORTED)
                continue;
            struct label_list labels = labels_of(table, &table->rows.items[i], figure, is_legacy);
            metrics_sample(metrics, labels.texts, value);
        }
    }
}

void container_metrics(const struct site *site, bool with_legacy_names, struct metrics *metrics)
{
    struct table table = {.site = site};
    MAP_FOR_EACH (entry, &site->tenants.by_key) {
        const struct tenant *tenant = entry->value;
        bool holds = tenant->is_pinned && !tenant->is_finished && !tenant->is_refused;
        for (size_t i = 0; holds && i < tenant->ask_count; i++)
            add_rows(&table, tenant, &tenant->asks[i]);
    }
    VEC_SORT(&table.rows, compare_rows);
    write_gauges(&table, false, metrics);
    if (with_legacy_names)
        write_gauges(&table, true, metrics);
    VEC_FREE(&table.rows);
    arena_free(&table.arena);
}

#include "node/card_metrics.h"

#include "base/quantity.h"
#include "node/inventory.h"

#define DCGM "DCGM_FI_DEV_"

static const struct {
    enum reading reading;
    bool is_counter;
    int64_t divisor;
    const char *name, *help;
} dcgm_series[] = {
    {READING_TEMPERATURE, false, 1, DCGM "GPU_TEMP", "Degrees Celsius."},
    {READING_MEMORY_TEMPERATURE, false, 1, DCGM "MEMORY_TEMP", "Degrees Celsius."},
    {READING_POWER_MILLIWATTS, false, MILLI, DCGM "POWER_USAGE", "Watts."},
    {READING_ENERGY_MILLIJOULES, true, 1, DCGM "TOTAL_ENERGY_CONSUMPTION", "Millijoules."},
    {READING_SM_CLOCK, false, 1, DCGM "SM_CLOCK", "MHz."},
    {READING_MEMORY_CLOCK, false, 1, DCGM "MEM_CLOCK", "MHz."},
    {READING_UTILIZATION, false, 1, DCGM "GPU_UTIL", "Percent of the time in kernels."},
    {READING_MEMORY_UTILIZATION, false, 1, DCGM "MEM_COPY_UTIL", "Percent of the time in memory."},
    {READING_ENCODER_UTILIZATION, false, 1, DCGM "ENC_UTIL", "Percent."},
    {READING_DECODER_UTILIZATION, false, 1, DCGM "DEC_UTIL", "Percent."},
    {READING_USED_BYTES, false, MIB, DCGM "FB_USED", "MiB."},
    {READING_FREE_BYTES, false, MIB, DCGM "FB_FREE", "MiB."},
    {READING_RESERVED_BYTES, false, MIB, DCGM "FB_RESERVED", "MiB that the driver keeps."},
    {READING_PCIE_REPLAYS, true, 1, DCGM "PCIE_REPLAY_COUNTER", "Transfers sent again."},
    {READING_CORRECTED_ROWS, true, 1, DCGM "CORRECTABLE_REMAPPED_ROWS", "Rows of memory."},
    {READING_UNCORRECTED_ROWS, true, 1, DCGM "UNCORRECTABLE_REMAPPED_ROWS", "Rows of memory."},
    {READING_ROW_REMAP_FAILED, false, 1, DCGM "ROW_REMAP_FAILURE", "1 if a row could not be."},
    {READING_LAST_XID, false, 1, DCGM "XID_ERRORS", "The number of the last XID."},
};

static const struct {
    enum reading reading;
    const char *name, *legacy_name, *help;
} hami_series[] = {
    {READING_USED_BYTES, "hami_host_gpu_memory_used_bytes", "HostGPUMemoryUsage", "Of the card."},
    {READING_UTILIZATION, "hami_host_gpu_utilization_ratio", "HostCoreUtilization", "Percent."},
    {READING_MEMORY_UTILIZATION, "hami_host_gpu_memory_controller_utilization_ratio", NULL,
     "Percent."},
};

static const char *const ailment_names[AILMENT_COUNT] = {"", "xid", "ecc", "lost", "hung"};

struct row {
    const struct gpu *gpu;
    const char *index, *type, *device;
    const char *ns, *pod, *container; /* Of its one user. */
    size_t user_count;
};

struct table {
    const struct site *site;
    const char *node;
    struct metrics *metrics;
    struct arena arena;
    VEC(struct row) rows;
};

static void add_user(struct table *table, const struct gpu *gpu, const Kubelet__Pod *pod,
                     const char *container)
{
    for (struct row *row = table->rows.items; row < table->rows.items + table->rows.count; row++) {
        if (row->gpu != gpu || row->container == container)
            continue;
        row->ns = pod->ns;
        row->pod = pod->name;
        row->container = container;
        row->user_count++;
    }
}

static void add_picks(struct table *table, const Kubelet__Pod *pod, const Kubelet__Container *user)
{
    for (size_t i = 0; i < user->n_devices; i++) {
        const Kubelet__Devices *devices = user->devices[i];
        const struct offer *offer = catalog_offer(&table->site->catalog, devices->resource);
        for (size_t j = 0; offer && offer->kind == OFFER_PICKS && j < devices->n_ids; j++) {
            const struct ware *ware = offer_ware(offer, devices->ids[j]);
            add_user(table, ware ? ware->gpu : NULL, pod, user->name);
        }
    }
}

static void add_seats(struct table *table, const Kubelet__Pod *pod, const Kubelet__Container *user)
{
    const struct tenant *tenant = tenants_find(&table->site->tenants, pod->ns, pod->name);
    for (size_t i = 0; tenant && !tenant->is_finished && i < tenant->ask_count; i++) {
        if (!text_equal(tenant->asks[i].container, user->name))
            continue;
        struct seats seats =
            seats_of(&table->site->catalog, tenant, &tenant->asks[i], &table->arena);
        for (size_t j = 0; j < seats.count; j++)
            add_user(table, seats.items[j].card->gpu, pod, user->name);
    }
}

static void fill(struct table *table)
{
    const struct catalog *catalog = &table->site->catalog;
    const Kubelet__Pods *pods = table->site->roll.pods;
    struct arena *arena = &table->arena;
    for (size_t i = 0; catalog->machine && i < catalog->machine->gpu_count; i++) {
        const struct gpu *gpu = &catalog->machine->gpus[i];
        VEC_PUSH(&table->rows,
                 (struct row){gpu, arena_printf(arena, "%jd", (intmax_t)gpu->index),
                              inventory_type(gpu, arena),
                              .device = arena_printf(arena, "nvidia%jd", (intmax_t)gpu->minor)});
    }
    for (size_t i = 0; pods && i < pods->n_pods; i++) {
        for (size_t j = 0; j < pods->pods[i]->n_containers; j++) {
            add_picks(table, pods->pods[i], pods->pods[i]->containers[j]);
            add_seats(table, pods->pods[i], pods->pods[i]->containers[j]);
        }
    }
}

/* A shared card's figures are no one pod's, so it gets no pod's labels. Dashboards know the node by
 * either spelling. */
static void write_dcgm_sample(const struct table *table, const struct row *row, int64_t value,
                              int64_t divisor)
{
    const struct gpu *gpu = row->gpu;
    const char *const *labels =
        LABELS("gpu", row->index, "UUID", gpu->uuid, "pci_bus_id", gpu->bus_id, "device",
               row->device, "modelName", gpu->name, "Hostname", table->node, "hostname",
               table->node, "DCGM_FI_DRIVER_VERSION", table->site->catalog.machine->driver_version,
               row->user_count == 1 ? "namespace" : NULL, row->ns, "pod", row->pod, "container",
               row->container);
    if (divisor == MILLI)
        metrics_sample_milli(table->metrics, labels, value);
    else
        metrics_sample(table->metrics, labels, value / divisor);
}

static void write_dcgm(const struct table *table)
{
    for (size_t i = 0; i < COUNT_OF(dcgm_series); i++) {
        (dcgm_series[i].is_counter ? metrics_counter : metrics_gauge)(
            table->metrics, dcgm_series[i].name, dcgm_series[i].help);
        for (size_t j = 0; j < table->rows.count; j++) {
            int64_t value = table->rows.items[j].gpu->readings[dcgm_series[i].reading];
            if (value != NOT_REPORTED)
                write_dcgm_sample(table, &table->rows.items[j], value, dcgm_series[i].divisor);
        }
    }
}

static void write_hami(const struct table *table, bool is_legacy)
{
    for (size_t i = 0; i < COUNT_OF(hami_series); i++) {
        const char *name = is_legacy ? hami_series[i].legacy_name : hami_series[i].name;
        if (name)
            metrics_gauge(table->metrics, name, hami_series[i].help);
        for (size_t j = 0; name && j < table->rows.count; j++) {
            const struct row *row = &table->rows.items[j];
            int64_t value = row->gpu->readings[hami_series[i].reading];
            const char *const *labels =
                is_legacy
                    ? LABELS("nodeid", table->node, "deviceuuid", row->gpu->uuid, "deviceidx",
                             row->index, "devicetype", row->type, "zone", "vGPU")
                    : LABELS("node", table->node, "device_uuid", row->gpu->uuid, "device_index",
                             row->index, "device_type", row->type, "zone", "vGPU");
            if (value != NOT_REPORTED)
                metrics_sample(table->metrics, labels, value);
        }
    }
}

static void write_health(const struct table *table)
{
    const struct row *end = table->rows.items + table->rows.count;
    metrics_gauge(table->metrics, "allot_agent_card_healthy",
                  "1 while the card passes its checks.");
    for (const struct row *row = table->rows.items; row < end; row++)
        metrics_sample(table->metrics, LABELS("node", table->node, "card", row->gpu->uuid),
                       row->gpu->ailment == AILMENT_NONE);
    metrics_gauge(table->metrics, "allot_agent_card_fault", "1 for what has closed a card.");
    for (const struct row *row = table->rows.items; row < end; row++) {
        if (row->gpu->ailment != AILMENT_NONE)
            metrics_sample(table->metrics,
                           LABELS("node", table->node, "card", row->gpu->uuid, "fault",
                                  ailment_names[row->gpu->ailment]),
                           1);
    }
}

void card_metrics(const struct site *site, bool with_legacy_names, struct metrics *metrics)
{
    struct table table = {site, site->options.sources.node_name, .metrics = metrics};
    fill(&table);
    if (table.rows.count) {
        write_health(&table);
        write_dcgm(&table);
        write_hami(&table, false);
    }
    if (with_legacy_names)
        write_hami(&table, true);
    VEC_FREE(&table.rows);
    arena_free(&table.arena);
}

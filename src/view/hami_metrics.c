#include "view/hami_metrics.h"

#include <inttypes.h>

#include "dialect/vendor.h"

#define LABELS_MAX 12

enum label_name {
    NODE,
    CARD_ID,
    CARD_INDEX,
    CARD_TYPE,
    CARD_CORES,
    CARD_MEMORY,
    POD_NAMESPACE,
    POD_NODE,
    POD,
    CONTAINER_INDEX,
    QUOTA_NAMESPACE,
    QUOTA_NAME,
    LABEL_NAME_COUNT,
};

static const char *const label_names[LABEL_NAME_COUNT][HAMI_NAMINGS] = {
    [NODE] = {"node", "nodeid"},
    [CARD_ID] = {"device_uuid", "deviceuuid"},
    [CARD_INDEX] = {"device_index", "deviceidx"},
    [CARD_TYPE] = {"device_type", "devicetype"},
    [CARD_CORES] = {"device_cores", "devicecores"},
    [CARD_MEMORY] = {"device_memory_limit", "devicememorylimit"},
    [POD_NAMESPACE] = {"namespace", "podnamespace"},
    [POD_NODE] = {"node", "nodename"},
    [POD] = {"pod", "podname"},
    [CONTAINER_INDEX] = {"container_index", "containeridx"},
    [QUOTA_NAMESPACE] = {"namespace", "quotanamespace"},
    [QUOTA_NAME] = {"quota_name", "quotaName"},
};

enum figure {
    MEMORY_LIMIT,
    CORE_LIMIT,
    MEMORY_ALLOCATED,
    CORE_ALLOCATED,
    SHARED_COUNT,
    OVERVIEW,
    MEMORY_RATIO,

    GRANT_MEMORY, /* The first that is of grants, not cards. */
    GRANT_CORES,
    GRANT_INSTANCE,

    QUOTA_USED, /* The first that is of quotas. */
    QUOTA_LIMIT,
    FIGURE_COUNT,
};

static const struct {
    const char *names[HAMI_NAMINGS]; /* NULL if it had none. */
    const char *help;
} gauges[FIGURE_COUNT] = {
    {{"hami_gpu_memory_limit_bytes", "GPUDeviceMemoryLimit"}, "Memory that the card offers."},
    {{"hami_gpu_core_limit_ratio", "GPUDeviceCoreLimit"}, "Compute that it offers, in percent."},
    {{"hami_gpu_memory_allocated_bytes", "GPUDeviceMemoryAllocated"}, "Its memory that is booked."},
    {{"hami_gpu_core_allocated_ratio", "GPUDeviceCoreAllocated"}, "Its compute that is booked."},
    {{"hami_gpu_shared_count", "GPUDeviceSharedNum"}, "Containers that share it."},
    {{"hami_node_gpu_overview", "nodeGPUOverview"}, "Its booked bytes, with its sizes as labels."},
    {{"hami_node_gpu_memory_allocated_ratio", "nodeGPUMemoryPercentage"}, "Booked, from 0 to 1."},
    {{"hami_vgpu_memory_allocated_bytes", "vGPUMemoryAllocated"},
     "A container's memory on a card."},
    {{"hami_vgpu_core_allocated_ratio", "vGPUCoreAllocated"}, "Its compute there, in percent."},
    {{"hami_node_gpu_mig_instance_info", "nodeGPUMigInstance"}, "1 for each MIG instance in use."},
    {{"hami_resource_quota_used", "QuotaUsed"}, "What a namespace's pods hold."},
    {{"hami_resource_quota_limit", NULL}, "The namespace's strictest quota."},
};

/* The labels of one sample, as metrics_sample() takes them. */
struct sample {
    struct metrics *metrics;
    enum hami_names naming;
    struct arena scratch;
    const char *labels[2 * LABELS_MAX + 1];
    size_t count;
};

static void add_named(struct sample *sample, const char *name, const char *value)
{
    sample->labels[sample->count++] = name;
    sample->labels[sample->count++] = value;
}

static void add(struct sample *sample, enum label_name name, const char *value)
{
    add_named(sample, label_names[name][sample->naming], value);
}

static const char *decimal(struct sample *sample, int64_t number)
{
    return arena_printf(&sample->scratch, "%" PRId64, number);
}

static const char *const *finish_labels(struct sample *sample)
{
    add_named(sample, "zone", "vGPU");
    sample->labels[sample->count] = NULL;
    sample->count = 0;
    return sample->labels;
}

static void add_card(struct sample *sample, const struct node *node, const struct card *card)
{
    add(sample, NODE, node->name);
    add(sample, CARD_ID, card->id);
    add(sample, CARD_INDEX, decimal(sample, card->index));
}

/* The legacy series have a card's compute units as they are. `card` may be NULL. */
static int64_t shown_cores(const struct sample *sample, const struct card *card, int64_t cores)
{
    return card && sample->naming != HAMI_LEGACY ? card_percent(card, cores) : cores;
}

static void write_card(struct sample *sample, const struct node *node, size_t index,
                       enum figure figure)
{
    const struct card *card = &node->spec->cards[index];
    struct share booked = node->booked[index];
    add_card(sample, node, card);
    if (figure != MEMORY_RATIO || sample->naming != HAMI_LEGACY)
        add(sample, CARD_TYPE, card->type);
    if (figure == MEMORY_ALLOCATED || figure == OVERVIEW)
        add(sample, CARD_CORES, decimal(sample, card->capacity.cores));
    if (figure == OVERVIEW)
        add(sample, CARD_MEMORY, decimal(sample, card->capacity.memory_mib));
    const int64_t figures[] = {
        [MEMORY_LIMIT] = card_bytes(card, card->capacity.memory_mib),
        [CORE_LIMIT] = shown_cores(sample, card, card->capacity.cores),
        [MEMORY_ALLOCATED] = card_bytes(card, booked.memory_mib),
        [CORE_ALLOCATED] = shown_cores(sample, card, booked.cores),
        [SHARED_COUNT] = booked.slots,
        [OVERVIEW] = card_bytes(card, booked.memory_mib),
    };
    if (figure == MEMORY_RATIO)
        metrics_sample_ratio(sample->metrics, finish_labels(sample), booked.memory_mib,
                             card->capacity.memory_mib);
    else
        metrics_sample(sample->metrics, finish_labels(sample), figures[figure]);
}

static void write_instance(struct sample *sample, const struct pod *pod, size_t index)
{
    const struct grant *grant = &pod->holding.grants.items[index];
    const struct partition *partition = grant->partition;
    const struct card *card = node_card_of(pod, grant);
    const struct instance *instance = pod->instances ? &pod->instances[index] : NULL;
    if (!card || !instance || !instance->id)
        return;
    add_card(sample, pod->node, card);
    if (sample->naming == HAMI_LEGACY) {
        add_named(
            sample, "migname",
            arena_printf(&sample->scratch, "%s-%" PRId64, partition->name, instance->gpu_instance));
    } else {
        add_named(sample, "mig_uuid", instance->id);
        add_named(sample, "profile", partition->name);
        add_named(sample, "gpu_instance_id", decimal(sample, instance->gpu_instance));
        add_named(sample, "compute_instance_id", decimal(sample, instance->compute_instance));
        add_named(sample, "placement_start", decimal(sample, partition->start));
        add_named(sample, "placement_size", decimal(sample, partition->size));
    }
    metrics_sample(sample->metrics, finish_labels(sample), 1);
}

/* A container's partitions of one card would have equal labels, so the first speaks for all. */
static void write_grant(struct sample *sample, const struct pod *pod, size_t index,
                        enum figure figure)
{
    struct grants grants = pod->holding.grants;
    const struct grant *grant = &grants.items[index];
    int64_t sum = 0;
    for (size_t i = 0; i < grants.count; i++) {
        const struct grant *other = &grants.items[i];
        if (other->request != grant->request || !text_equal(other->card_id, grant->card_id))
            continue;
        if (i < index)
            return;
        sum += figure == GRANT_MEMORY ? other->memory_mib * MIB : other->cores;
    }
    if (figure == GRANT_CORES)
        sum = shown_cores(sample, node_card_of(pod, grant), sum);
    size_t position = pod->shape->cards.items[grant->request].position;
    add(sample, POD_NAMESPACE, pod->object.ns);
    add(sample, POD_NODE, pod->node->name);
    add(sample, POD, pod->object.name);
    add(sample, CONTAINER_INDEX, decimal(sample, (int64_t)position));
    add(sample, CARD_ID, grant->card_id);
    metrics_sample(sample->metrics, finish_labels(sample), sum);
}

static bool is_hami(const struct family *family)
{
    return family && vendor_of(family)->protocol == PROTOCOL_HAMI;
}

static void write_node(struct sample *sample, const struct node *node, enum figure figure)
{
    for (size_t i = 0; figure < GRANT_MEMORY && i < node->spec->card_count; i++) {
        if (is_hami(node->spec->cards[i].family))
            write_card(sample, node, i, figure);
    }
    for (const struct link *link = node->pods.first; figure >= GRANT_MEMORY && link;
         link = link->next) {
        const struct pod *pod = pod_on_node(link);
        bool counts = !pod->tentative && is_hami(pod->shape->family);
        for (size_t i = 0; counts && i < pod->holding.grants.count; i++) {
            if (figure == GRANT_INSTANCE)
                write_instance(sample, pod, i);
            else
                write_grant(sample, pod, i, figure);
        }
    }
    arena_free(&sample->scratch);
}

static void write_quota(struct sample *sample, const char *ns, const char *resource, int64_t used,
                        int64_t limit, enum figure figure)
{
    if (!resource || (figure == QUOTA_LIMIT && limit == UNLIMITED))
        return;
    add(sample, QUOTA_NAMESPACE, ns);
    add(sample, QUOTA_NAME, resource);
    if (figure == QUOTA_USED)
        add_named(sample, "limit", decimal(sample, limit == UNLIMITED ? 0 : limit));
    metrics_sample(sample->metrics, finish_labels(sample), figure == QUOTA_USED ? used : limit);
}

static void write_quotas(struct sample *sample, const struct ledger *ledger, enum figure figure)
{
    MAP_FOR_EACH (entry, &ledger->quotas) {
        const struct quota_books *books = entry->value;
        const struct vendor *vendor = vendor_of(books->family);
        struct share limit = quota_limit(books);
        write_quota(sample, books->ns, vendor->memory, books->promised.memory_mib, limit.memory_mib,
                    figure);
        write_quota(sample, books->ns, vendor->cores, books->promised.cores, limit.cores, figure);
    }
    arena_free(&sample->scratch);
}

void hami_metrics(const struct ledger *ledger, enum hami_names naming, struct metrics *metrics)
{
    struct sample sample = {metrics, .naming = naming};
    for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
        if (!gauges[figure].names[naming])
            continue;
        metrics_gauge(metrics, gauges[figure].names[naming], gauges[figure].help);
        if (figure >= QUOTA_USED)
            write_quotas(&sample, ledger, figure);
        for (size_t slot = 0; figure < QUOTA_USED && slot < ledger->nodes.count; slot++) {
            if (ledger->nodes.items[slot]->spec)
                write_node(&sample, ledger->nodes.items[slot], figure);
        }
    }
}

#include "node/catalog.h"

#include <string.h>

#include "base/number.h"
#include "base/quantity.h"
#include "net/grpc.h"

#define SPLIT_COUNT_DEFAULT 10

/* Those of HAMi's, gpushare's and NVIDIA's plugins, so that the ids of running pods stay valid. */
#define SLOT_SEPARATOR "-"
#define UNIT_SEPARATOR "-_-"
#define REPLICA_SEPARATOR "::"

/* What a device takes in a list beside its UUID, at the most: tags, its number and its health. */
#define LISTED_BYTES_BESIDE_UUID 25

#define REMARK(catalog, ...)                                                                       \
    (buf_separate(&(catalog)->remarks, "; "), buf_printf(&(catalog)->remarks, __VA_ARGS__))

bool catalog_counts_units(const struct catalog *catalog)
{
    return catalog->service->vendors[0]->protocol == PROTOCOL_GPUSHARE;
}

static bool spells(const char *text, int64_t number)
{
    int64_t spelled;
    return text_to_int(text, &spelled) && spelled == number;
}

bool catalog_shows(const struct catalog *catalog, const struct gpu *gpu)
{
    struct strings indexes = catalog->settings->hidden_indexes;
    for (size_t i = 0; i < indexes.count; i++) {
        if (spells(indexes.items[i], gpu->index))
            return false;
    }
    return !strings_contain(catalog->settings->hidden_uuids, gpu->uuid);
}

int64_t catalog_memory_mib(const struct catalog *catalog, const struct gpu *gpu)
{
    return gpu->memory_mib > 0 ? gpu->memory_mib : catalog->settings->assumed_memory_mib;
}

const struct offer *catalog_offer(const struct catalog *catalog, const char *resource)
{
    for (size_t i = 0; i < catalog->offers.count; i++) {
        if (text_equal(catalog->offers.items[i].resource, resource))
            return &catalog->offers.items[i];
    }
    return NULL;
}

static void add_ware(struct catalog *catalog, struct offer pattern, struct ware ware)
{
    if (!catalog_offer(catalog, pattern.resource))
        VEC_PUSH(&catalog->offers, pattern);
    struct offer *offer = (struct offer *)catalog_offer(catalog, pattern.resource);
    ware.uuid = ware.instance ? ware.instance->uuid : ware.gpu->uuid;
    ware.is_healthy =
        ware.gpu->ailment == AILMENT_NONE && !(ware.instance && ware.instance->ailing);
    VEC_PUSH(&offer->wares, ware);
}

static void add_pick(struct catalog *catalog, const char *resource, struct ware ware)
{
    const struct settings *settings = catalog->settings;
    int64_t replicas = settings_replicas(settings, resource);
    ware.copies = max64(1, replicas || ware.instance ? replicas : settings->split_count);
    bool is_replicated = ware.copies > 1;
    if (is_replicated && settings->renames_replicas)
        resource = arena_printf(&catalog->arena, "%s.shared", resource);
    add_ware(catalog,
             (struct offer){resource, OFFER_PICKS, is_replicated ? REPLICA_SEPARATOR : NULL,
                            .gives_numa_hints = true},
             ware);
}

/* A resource's name can have no plus sign, as a profile with media engines does. */
static const char *mig_resource(struct catalog *catalog, const struct mig_instance *instance)
{
    char *resource = arena_printf(&catalog->arena, "nvidia.com/mig-%s", instance->name);
    for (char *plus; (plus = strpbrk(resource, "+,"));)
        *plus = '.';
    return resource;
}

/* What NVIDIA's settings mean by a card. gpushare's and Volcano's resources promise amounts, which
 * a fixed instance would not honour. */
static const char *card_resource(const struct service *service)
{
    for (size_t i = 0; i < service->vendor_count; i++) {
        if (service->vendors[i]->protocol == PROTOCOL_HAMI)
            return service->vendors[i]->family.resource;
    }
    return "nvidia.com/gpu";
}

static void add_instances(struct catalog *catalog, const struct gpu *gpu)
{
    bool is_single = catalog->settings->mig_strategy == MIG_SINGLE;
    for (const struct mig_instance *instance = gpu->instances;
         instance < gpu->instances + gpu->instance_count; instance++) {
        if (instance->uuid)
            add_pick(catalog,
                     is_single ? card_resource(catalog->service) : mig_resource(catalog, instance),
                     (struct ware){gpu, .instance = instance});
    }
}

static int64_t slots_of(const struct catalog *catalog, const struct gpu *gpu)
{
    const struct settings *settings = catalog->settings;
    int64_t slots = 0;
    for (size_t i = 0; gpu->mig_enabled && i < gpu->profile_count; i++)
        slots = max64(slots, gpu->profiles[i].most_instances);
    if (!slots)
        slots = settings_replicas(settings, card_resource(catalog->service));
    if (!slots)
        slots = settings->split_count;
    return slots ? slots : SPLIT_COUNT_DEFAULT;
}

static struct share capacity_of(const struct catalog *catalog, const struct gpu *gpu)
{
    const struct settings *settings = catalog->settings;
    int64_t memory_mib = catalog_memory_mib(catalog, gpu);
    if (gpu->mig_enabled)
        return (struct share){slots_of(catalog, gpu), memory_mib, WHOLE_PERCENT};
    memory_mib = min64(memory_mib * settings->memory_milli / MILLI, CARD_AMOUNT_MAX);
    int64_t units = memory_mib / catalog->service->unit_mib;
    if (catalog_counts_units(catalog))
        return (struct share){units, units * catalog->service->unit_mib, WHOLE_PERCENT};
    return (struct share){slots_of(catalog, gpu), memory_mib,
                          WHOLE_PERCENT * settings->cores_milli / MILLI};
}

static void add_shared_card(struct catalog *catalog, const struct gpu *gpu)
{
    const struct service *service = catalog->service;
    const struct shared_card card = {gpu, capacity_of(catalog, gpu), gpu->mig_enabled};
    if (!card.capacity.memory_mib) {
        REMARK(catalog, "card %s reports no memory, and needs preConfiguredDeviceMemory",
               gpu->uuid);
        return;
    }
    if (catalog->settings->makes_instances && !gpu->mig_enabled)
        REMARK(catalog, "card %s has MIG turned off, and is shared by software", gpu->uuid);
    VEC_PUSH(&catalog->cards, card);
    bool in_units = catalog_counts_units(catalog);
    for (size_t i = 0; i < service->vendor_count; i++)
        add_ware(catalog,
                 (struct offer){
                     service->vendors[i]->family.resource, in_units ? OFFER_UNITS : OFFER_SLOTS,
                     in_units ? UNIT_SEPARATOR : SLOT_SEPARATOR,
                     .gives_numa_hints = !in_units && catalog->settings->gives_numa_hints},
                 (struct ware){gpu, .copies = card.capacity.slots});
}

static void add_gpu(struct catalog *catalog, const struct gpu *gpu)
{
    const struct settings *settings = catalog->settings;
    const struct service *service = catalog->service;
    bool on_demand =
        settings->makes_instances && !service->is_standalone && !catalog_counts_units(catalog);
    if (gpu->mig_enabled && settings->mig_strategy != MIG_NONE)
        add_instances(catalog, gpu);
    else if (gpu->mig_enabled && !on_demand)
        REMARK(catalog, "card %s has MIG turned on, and is left out for want of a MIG strategy",
               gpu->uuid);
    else if (service->is_standalone)
        add_pick(catalog, service->vendors[0]->family.resource, (struct ware){.gpu = gpu});
    else
        add_shared_card(catalog, gpu);
}

/* One resource must stand for equal things. */
static void check_evenness(struct catalog *catalog)
{
    const char *first = NULL;
    bool has_whole = catalog->cards.count > 0;
    for (size_t i = 0; i < catalog->offers.count; i++) {
        const struct offer *offer = &catalog->offers.items[i];
        for (size_t j = 0; j < offer->wares.count; j++) {
            const struct mig_instance *instance = offer->wares.items[j].instance;
            has_whole |= !instance;
            first = !first && instance ? instance->name : first;
            catalog->is_mig_uneven |= instance && !text_equal(instance->name, first);
        }
    }
    catalog->is_mig_uneven |= first && has_whole;
    if (catalog->is_mig_uneven)
        catalog->fault = "the MIG strategy single needs every card to have instances of one "
                         "profile; use the strategy mixed";
}

static void check_size(struct catalog *catalog, const struct offer *offer)
{
    int64_t ids = 0;
    int64_t bytes = 0;
    for (const struct ware *ware = offer->wares.items;
         ware < offer->wares.items + offer->wares.count; ware++) {
        ids += ware->copies;
        bytes += ware->copies * (int64_t)(strlen(ware->uuid) + LISTED_BYTES_BESIDE_UUID);
    }
    if (bytes > GRPC_GO_MESSAGE_MAX)
        catalog->fault = arena_printf(
            &catalog->arena,
            "%s would need %jd device ids, and the kubelet takes no list over 4 MiB; use %s",
            offer->resource, (intmax_t)ids,
            offer->kind == OFFER_UNITS ? "--memory-unit GiB" : "a smaller split count");
}

static void drop_offers(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->offers.count; i++)
        VEC_FREE(&catalog->offers.items[i].wares);
    VEC_FREE(&catalog->offers);
    VEC_FREE(&catalog->cards);
}

void catalog_make(struct catalog *catalog, const struct service *service,
                  const struct settings *settings, const struct machine *machine)
{
    *catalog = (struct catalog){.service = service, .settings = settings, .machine = machine};
    for (size_t i = 0; machine && i < machine->gpu_count; i++) {
        if (catalog_shows(catalog, &machine->gpus[i]))
            add_gpu(catalog, &machine->gpus[i]);
    }
    if (catalog->cards.count && (settings->renames_replicas || settings->refuses_several))
        REMARK(catalog, "renameByDefault and failRequestsGreaterThanOne do not apply to the cards "
                        "that the scheduler hands out; they need --standalone");
    if (settings->mig_strategy == MIG_SINGLE)
        check_evenness(catalog);
    for (size_t i = 0; i < catalog->offers.count; i++)
        check_size(catalog, &catalog->offers.items[i]);
    if (catalog->fault)
        drop_offers(catalog);
}

void catalog_free(struct catalog *catalog)
{
    drop_offers(catalog);
    buf_free(&catalog->remarks);
    arena_free(&catalog->arena);
}

const struct shared_card *catalog_card(const struct catalog *catalog, const char *recorded_id)
{
    for (size_t i = 0; i < catalog->cards.count; i++) {
        const struct gpu *gpu = catalog->cards.items[i].gpu;
        if (catalog_counts_units(catalog) ? spells(recorded_id, gpu->minor)
                                          : text_equal(gpu->uuid, recorded_id))
            return &catalog->cards.items[i];
    }
    return NULL;
}

const struct ware *offer_ware(const struct offer *offer, const char *id)
{
    for (const struct ware *ware = offer->wares.items;
         ware < offer->wares.items + offer->wares.count; ware++) {
        if (!text_starts_with(id, ware->uuid))
            continue;
        const char *rest = id + strlen(ware->uuid);
        if (offer->separator ? text_starts_with(rest, offer->separator) : !*rest)
            return ware;
    }
    return NULL;
}

char *offer_id(const struct offer *offer, const struct ware *ware, int64_t copy,
               struct arena *arena)
{
    return offer->separator
               ? arena_printf(arena, "%s%s%jd", ware->uuid, offer->separator, (intmax_t)copy)
               : arena_strdup(arena, ware->uuid);
}

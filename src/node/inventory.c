#include "node/inventory.h"

#include <string.h>

#include "base/number.h"
#include "dialect/gpushare.h"
#include "dialect/stocks.h"

#define VENDOR_WORD "NVIDIA"

const char *inventory_type(const struct gpu *gpu, struct arena *arena)
{
    return text_starts_with(gpu->name, VENDOR_WORD)
               ? gpu->name
               : arena_printf(arena, VENDOR_WORD "-%s", gpu->name);
}

static json_t *profile_of(const struct mig_profile *profile, int64_t most_multiprocessors)
{
    json_t *placements = json_array();
    for (size_t i = 0; i < profile->placement_count; i++)
        json_array_append_new(
            placements, json_pack("{s:I, s:I}", "start", (json_int_t)profile->placements[i].start,
                                  "size", (json_int_t)profile->placements[i].size));
    int64_t cores = (profile->multiprocessors * WHOLE_PERCENT + most_multiprocessors - 1) /
                    most_multiprocessors;
    return json_pack("{s:o, s:I, s:I, s:I, s:o}", "name", json_printable(profile->name), "memoryMB",
                     (json_int_t)profile->memory_mib, "core", (json_int_t)cores, "sliceCount",
                     (json_int_t)profile->slices, "placements", placements);
}

/* A profile with a plus sign has engines of which a card has only one set, and the scheduler
 * counts slices alone. */
static json_t *profiles_of(const struct settings *settings, const struct gpu *gpu)
{
    json_t *profiles = json_array();
    int64_t most_multiprocessors = 1;
    for (size_t i = 0; i < gpu->profile_count; i++)
        most_multiprocessors = max64(most_multiprocessors, gpu->profiles[i].multiprocessors);
    for (size_t i = 0; i < gpu->profile_count; i++) {
        const char *name = gpu->profiles[i].name;
        if (!strpbrk(name, "+-") && settings_allow_profile(settings, gpu->name, name))
            json_array_append_new(profiles, profile_of(&gpu->profiles[i], most_multiprocessors));
    }
    return profiles;
}

/* gpushare's cards go by their minor numbers, and count memory in its unit. */
static json_t *card_of(const struct catalog *catalog, const struct shared_card *card, bool is_open)
{
    const struct gpu *gpu = card->gpu;
    struct arena arena = {0};
    bool in_units = catalog_counts_units(catalog);
    json_t *entry = json_pack(
        "{s:o, s:I, s:I, s:I, s:I, s:o, s:I, s:s, s:b, s:o*}", "id",
        in_units ? json_decimal(gpu->minor) : json_printable(gpu->uuid), "index",
        (json_int_t)(in_units ? gpu->minor : gpu->index), "count", (json_int_t)card->capacity.slots,
        "devmem", (json_int_t)(in_units ? card->capacity.slots : card->capacity.memory_mib),
        "devcore", (json_int_t)(in_units ? 0 : card->capacity.cores), "type",
        json_printable(inventory_type(gpu, &arena)), "numa", (json_int_t)max64(gpu->numa, 0),
        "mode", card->is_partitioned ? PARTITIONED_MODE : SOFT_MODE, "health",
        is_open && gpu->ailment == AILMENT_NONE, "migProfiles",
        card->is_partitioned ? profiles_of(catalog->settings, gpu) : NULL);
    arena_free(&arena);
    return entry;
}

static json_t *links_of(const struct catalog *catalog, const struct gpu *gpu)
{
    json_t *scores = json_object();
    for (size_t i = 0; i < catalog->cards.count; i++) {
        const struct gpu *other = catalog->cards.items[i].gpu;
        if (other != gpu)
            json_object_set_new(scores, other->uuid,
                                json_integer(gpu->link_scores[other - catalog->machine->gpus]));
    }
    return json_pack("{s:o, s:o}", "uuid", json_printable(gpu->uuid), "score", scores);
}

static void list_cards(const struct catalog *catalog, const struct vendor *vendor, bool is_open,
                       json_t *annotations)
{
    json_t *cards = json_array();
    json_t *links = json_array();
    for (size_t i = 0; i < catalog->cards.count; i++) {
        json_array_append_new(cards, card_of(catalog, &catalog->cards.items[i], is_open));
        json_array_append_new(links, links_of(catalog, catalog->cards.items[i].gpu));
    }
    json_object_set_new(annotations, AGENT_ANNOTATION, json_string(ALLOT_VERSION));
    json_object_set_new(annotations, vendor->inventory, json_embedded_new(cards));
    if (vendor->links && catalog->cards.count > 1)
        json_object_set_new(annotations, vendor->links, json_embedded_new(json_incref(links)));
    json_decref(links);
}

/* Where the kubelet picks, the node has only a count. An inventory that a replaced plugin has left
 * behind would have the scheduler hand the same cards out twice. */
json_t *inventory_annotations(const struct catalog *catalog, const struct dialect *dialect,
                              bool is_open)
{
    const struct service *service = catalog->service;
    json_t *annotations = json_pack("{s:n}", AGENT_ANNOTATION);
    for (size_t i = 0; i < dialect->vendors.count; i++) {
        const struct vendor *vendor = dialect->vendors.items[i];
        if (vendor->served_by_agent && vendor->inventory)
            json_object_set_new(annotations, vendor->inventory, json_null());
        if (vendor->served_by_agent && vendor->links)
            json_object_set_new(annotations, vendor->links, json_null());
    }
    bool has_only_picks = catalog->offers.count && !catalog->cards.count;
    if (!service->is_standalone && !has_only_picks)
        list_cards(catalog, vendor_of(service->vendors[0]->cards), is_open, annotations);
    return annotations;
}

static void drop_if_zero(json_t *capacity, const json_t *shown, const char *resource)
{
    if (resource && text_equal(json_string_value(json_object_get(shown, resource)), "0"))
        json_object_set_new(capacity, resource, json_null());
}

/* The kubelet leaves a departed plugin's resources at 0, and then refuses every pod that names one,
 * whereas it overlooks a resource that the node does not have at all. */
json_t *inventory_capacity(const struct catalog *catalog, const json_t *shown)
{
    const struct service *service = catalog->service;
    json_t *capacity = json_object();
    for (size_t i = 0; !service->is_standalone && i < service->vendor_count; i++) {
        drop_if_zero(capacity, shown, service->vendors[i]->memory);
        drop_if_zero(capacity, shown, service->vendors[i]->memory_percent);
        drop_if_zero(capacity, shown, service->vendors[i]->cores);
    }
    size_t count = catalog_counts_units(catalog) ? catalog->cards.count : 0;
    if (catalog->machine)
        json_object_set_new(capacity, GPUSHARE_COUNT_RESOURCE,
                            count ? json_decimal((int64_t)count) : json_null());
    return capacity;
}

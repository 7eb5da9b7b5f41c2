#include "dialect/dialect.h"

#include <string.h>

#include "base/number.h"
#include "dialect/device_config.h"
#include "dialect/vendor_row.h"
#include "dialect/volcano_cards.h"

extern const char embedded_vendors_yaml[];

void dialect_init(struct dialect *dialect)
{
    *dialect = (struct dialect){0};
    struct buf moot_keys = {0};
    struct err err;
    CHECK(device_config_read(dialect, embedded_vendors_yaml, &moot_keys, &err));
    buf_free(&moot_keys);
}

void dialect_free(struct dialect *dialect)
{
    VEC_FREE(&dialect->vendors);
    map_free(&dialect->by_resource);
    arena_free(&dialect->arena);
}

struct vendor *dialect_vendor_named(const struct dialect *dialect, const char *name)
{
    for (size_t i = 0; i < dialect->vendors.count; i++) {
        if (text_equal(dialect->vendors.items[i]->family.name, name))
            return dialect->vendors.items[i];
    }
    return NULL;
}

const struct vendor *dialect_vendor_for(const struct dialect *dialect, const char *resource)
{
    return strchr(resource, '/') ? map_get(&dialect->by_resource, resource) : NULL;
}

bool dialect_describes_slice(const struct dialect *dialect, const char *resource)
{
    const struct vendor *vendor = dialect_vendor_for(dialect, resource);
    return vendor && !vendor->unsupported && !text_equal(resource, vendor->family.resource);
}

static void name_records(struct vendor *vendor, struct arena *arena)
{
    const char *stem = text_or(vendor->stem, vendor->family.name);
    bool is_vgpu = vendor->protocol == PROTOCOL_VOLCANO_VGPU;
    vendor->record = is_vgpu ? VGPU_RECORD_ANNOTATION
                             : arena_printf(arena, "hami.io/%s-devices-allocated", stem);
    vendor->record_for_plugin = is_vgpu
                                    ? VGPU_PLUGIN_ANNOTATION
                                    : arena_printf(arena, "hami.io/%s-devices-to-allocate", stem);
}

static void derive_family(struct vendor *vendor)
{
    struct family *family = &vendor->family;
    family->memory_factor = vendor->memory_factor = max64(1, vendor->memory_factor);
    family->memory_unit =
        vendor_has_equal_cards(vendor) ? text_or(vendor->memory, family->resource) : "MiB";
    family->charged_as = text_or(family->charged_as, family->resource);
    family->memory_resource = vendor->memory;
    family->cores_resource = vendor->cores;
    family->bound_in_order = vendor->protocol != PROTOCOL_HAMI;
    family->kubelet_picks = vendor->inferred_ids != NULL;
}

static bool find_cards(const struct dialect *dialect, struct vendor *vendor, struct err *err)
{
    const struct vendor *owner =
        vendor->cards_of ? dialect_vendor_named(dialect, vendor->cards_of) : vendor;
    if (!owner ||
        (vendor->cards_of && (owner->cards != &owner->family || owner->protocol != PROTOCOL_HAMI ||
                              vendor->protocol != PROTOCOL_VOLCANO_VGPU)))
        return err_set(
            err,
            "cardsOf %s needs the protocol volcano-vgpu, and an earlier row of the protocol hami",
            text_excerpt(vendor->cards_of).text);
    vendor->cards = &owner->family;
    return true;
}

static bool index_resource(struct dialect *dialect, struct vendor *vendor, const char *resource,
                           struct err *err)
{
    const struct vendor *rival = map_get(&dialect->by_resource, resource);
    if (!strchr(resource, '/'))
        return err_set(err, "the resource %s is not like example.com/card",
                       text_excerpt(resource).text);
    /* A row that makes such cards work takes over their names. */
    if (rival && rival->unsupported == vendor->unsupported)
        return err_set(err, "the resource %s is taken by vendor %s", text_excerpt(resource).text,
                       rival->family.name);
    if (!rival || rival->unsupported)
        map_put(&dialect->by_resource, resource, vendor);
    return true;
}

/* Two rows with one inventory would each give out all of its cards. */
static bool has_own_inventory(const struct dialect *dialect, const struct vendor *vendor,
                              struct err *err)
{
    for (struct vendor **other = dialect->vendors.items; *other != vendor; other++) {
        if (vendor->inventory && text_equal(vendor->inventory, (*other)->inventory) &&
            !vendor->unsupported && !(*other)->unsupported)
            return err_set(err, "the inventory %s is taken by vendor %s",
                           text_excerpt(vendor->inventory).text, (*other)->family.name);
    }
    return true;
}

static bool finish_vendor(struct dialect *dialect, struct vendor *vendor, struct err *err)
{
    vendor_row_expand(vendor, &dialect->arena);
    name_records(vendor, &dialect->arena);
    derive_family(vendor);
    if (!vendor->family.resource)
        return err_set(err, "it lacks resourceCountName");
    if (!vendor->inventory && !vendor->inferred_ids && !vendor_has_equal_cards(vendor) &&
        !vendor->unsupported)
        return err_set(err, "it lacks inventory, the node annotation that lists its cards");
    if (vendor->templates.count && !vendor->whole_mib)
        return err_set(err, "it has templates but lacks memoryAllocatable");
    const char *const resources[] = {vendor->family.resource, vendor->memory,
                                     vendor->memory_percent, vendor->cores, vendor->priority};
    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        if (resources[i] && !index_resource(dialect, vendor, resources[i], err))
            return false;
    }
    return find_cards(dialect, vendor, err) && has_own_inventory(dialect, vendor, err);
}

bool dialect_finish(struct dialect *dialect, struct err *err)
{
    for (size_t i = 0; i < dialect->vendors.count; i++) {
        struct vendor *vendor = dialect->vendors.items[i];
        if (!finish_vendor(dialect, vendor, err))
            return err_prefix(err, "vendor %s", vendor->family.name);
    }
    return true;
}

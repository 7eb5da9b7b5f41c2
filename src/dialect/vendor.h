/* One row of the vendor table: the words that a family of cards goes by, and its plugin's habits.
 * docs/vendors.md explains each field under its key. Text that is not set is NULL. */
#pragma once

#include "base/mem.h"
#include "model/card.h"

#define SOFT_MODE "hami-core" /* Of a card that is shared by software limits. */
#define TEMPLATE_MODE "template"
#define PARTITIONED_MODE "mig"

/* A size that requests are rounded up to. */
struct template
{
    const char *name;
    int64_t memory_mib;
};

struct templates {
    struct template *items; /* Smallest first. */
    size_t count;
};

/* How cards of some models can be partitioned, for plugins that do not publish it. */
struct geometry {
    struct strings models; /* Parts of the cards' type. */
    struct partitions partitions;
};

struct geometries {
    struct geometry *items;
    size_t count;
};

/* How cards are asked for, listed and recorded. Most of a row applies only to the first. */
enum protocol {
    PROTOCOL_HAMI,
    PROTOCOL_GPUSHARE,
    PROTOCOL_VOLCANO_VGPU,
    PROTOCOL_VOLCANO_INDEX,
};

struct vendor {
    struct family family; /* Its name is the vendor's word in a record. */
    enum protocol protocol;
    const char *cards_of; /* The name of an earlier row, if this is only another way to ask. */
    const struct family *cards; /* That row's family, else its own. */
    bool unsupported;
    bool served_by_agent;

    /* What a container asks. These resources describe a slice; nodes do not count them. */
    const char *memory, *memory_percent, *cores, *priority;
    int64_t memory_factor, default_memory_mib, default_cores, default_count;
    bool whole_is_exclusive, several_are_whole, cores_follow_memory;
    struct templates templates;
    int64_t whole_mib, most_mib;

    /* A pod's annotations. */
    const char *use_types, *avoid_types, *use_ids, *avoid_ids, *numa_bind, *modes, *soft_mode;

    /* What a node has. */
    const char *inventory, *links, *linked_by, *inferred_ids, *soft_nodes;
    int64_t card_memory_mib, card_cores;
    bool all_nodes_soft;
    struct geometries geometries;

    /* What a pod was granted. The two copies of its record are named after the stem. */
    const char *stem, *record, *record_for_plugin, *runtime_record;
    bool records_type;

    /* What the webhook adds. */
    const char *runtime_class, *core_policy, *hiding_env, *container_name_env;
    bool hides_cards;
};

static inline const struct vendor *vendor_of(const struct family *family)
{
    return CONTAINER_OF(family, const struct vendor, family);
}

/* Whether a node's cards are all alike, and known only by their indexes. */
static inline bool vendor_has_equal_cards(const struct vendor *vendor)
{
    return vendor->protocol == PROTOCOL_GPUSHARE || vendor->protocol == PROTOCOL_VOLCANO_INDEX;
}

/* The smallest template with this much memory, or NULL. */
static inline const struct template *vendor_template(const struct vendor *vendor, int64_t mib)
{
    for (size_t i = 0; i < vendor->templates.count; i++) {
        if (vendor->templates.items[i].memory_mib >= mib)
            return &vendor->templates.items[i];
    }
    return NULL;
}

#include "model/zones.h"

#define CURRENT_LABELS (ZONE_LABEL_COUNT / 2)

/* The current labels, then the old ones in the same order. */
const char *const zone_labels[ZONE_LABEL_COUNT] = {
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
};

static const char *value_or_successor(struct labels labels, const char *key)
{
    const char *value = labels_get(labels, key);
    for (size_t i = CURRENT_LABELS; !value && i < ZONE_LABEL_COUNT; i++) {
        if (text_equal(key, zone_labels[i]))
            value = labels_get(labels, zone_labels[i - CURRENT_LABELS]);
    }
    return value;
}

bool zones_match(struct selector zones, struct labels node_labels)
{
    bool has_any = false;
    for (size_t i = 0; zones.count && i < ZONE_LABEL_COUNT; i++)
        has_any |= labels_get(node_labels, zone_labels[i]) != NULL;
    for (size_t i = 0; has_any && i < zones.count; i++) {
        const struct requirement *zone = &zones.items[i];
        if (!strings_contain(zone->values, value_or_successor(node_labels, zone->key)))
            return false;
    }
    return true;
}

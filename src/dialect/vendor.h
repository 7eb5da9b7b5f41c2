/* The words that one vendor's cards go by in HAMi's dialect. */
#pragma once

#include <stdbool.h>

struct vendor {
    const char *word; /* In each grant of a record. */

    /* Resources. Only the count is one that nodes advertise. */
    const char *count, *memory, *memory_percent, *cores, *priority;

    /* Keys of a ResourceQuota's spec.hard. */
    const char *memory_quota, *cores_quota;

    /* Annotations of a node. */
    const char *inventory, *links;

    /* Annotations of a pod: those that its owner sets, and the two copies of its record. */
    const char *use_types, *avoid_types, *use_ids, *avoid_ids, *numa_bind, *modes;
    const char *record, *record_for_plugin;
};

extern const struct vendor nvidia;

/* Whether the resource describes a slice, and so is not counted on the node. */
bool vendor_describes_slice(const struct vendor *vendor, const char *resource);

/* Amounts of the resources that a node counts: CPU in thousandths, the rest in whole units. */
#pragma once

#include "base/buf.h"
#include "base/quantity.h"

#define RESOURCE_CPU "cpu"
#define RESOURCE_MEMORY "memory"
#define RESOURCE_PODS "pods"
#define RESOURCE_STORAGE "ephemeral-storage"
#define RESOURCE_HUGEPAGES_PREFIX "hugepages-"

struct resource {
    const char *name;
    int64_t amount; /* Never negative. */
};

struct resources {
    struct resource *items;
    size_t count;
};

enum quantity_unit resource_unit(const char *name);
bool resource_is_bytes(const char *name);
int64_t resources_get(struct resources resources, const char *name); /* 0 when absent. */

/* Appends an amount that is not negative as a manifest would spell it. */
void resource_format(struct buf *out, const char *name, int64_t amount);

/* The pods that have been chosen to make room, until the watch shows them leaving. */
#pragma once

#include "base/map.h"
#include "model/pod.h"

struct eviction {
    char *victim, *beneficiary; /* UIDs. */
    bool sent;                  /* Until then the choice can still be taken back. */
};

/* All zero is empty. */
struct evictions {
    struct map by_victim;
};

struct eviction *evictions_find(const struct evictions *evictions, const char *victim);
void evictions_add(struct evictions *evictions, const char *victim, const char *beneficiary);
void evictions_remove(struct evictions *evictions, const char *victim); /* If there is one. */
void evictions_free(struct evictions *evictions);

/* Whether the pod will be gone with no further eviction. */
bool evictions_is_leaving(const struct evictions *evictions, const struct pod *pod);

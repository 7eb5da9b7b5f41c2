#include "sched/evictions.h"

#include <stdlib.h>

struct eviction *evictions_find(const struct evictions *evictions, const char *victim)
{
    return map_get(&evictions->by_victim, victim);
}

void evictions_add(struct evictions *evictions, const char *victim, const struct pod *beneficiary)
{
    evictions_remove(evictions, victim);
    struct eviction *eviction = mem_alloc(1, sizeof *eviction);
    eviction->victim = mem_strdup(victim);
    eviction->beneficiary = mem_strdup(beneficiary->object.key);
    eviction->priority = beneficiary->priority;
    map_put(&evictions->by_victim, eviction->victim, eviction);
}

static void destroy(struct eviction *eviction)
{
    if (!eviction)
        return;
    free(eviction->victim);
    free(eviction->beneficiary);
    free(eviction);
}

void evictions_remove(struct evictions *evictions, const char *victim)
{
    destroy(map_remove(&evictions->by_victim, victim));
}

void evictions_free(struct evictions *evictions)
{
    MAP_FOR_EACH (entry, &evictions->by_victim)
        destroy(entry->value);
    map_free(&evictions->by_victim);
}

bool evictions_is_leaving(const struct evictions *evictions, const struct pod *pod,
                          int64_t priority)
{
    const struct eviction *eviction = evictions_find(evictions, pod->object.key);
    return pod->terminating || (eviction && (eviction->sent || eviction->priority >= priority));
}

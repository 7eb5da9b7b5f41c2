#include "sched/evictions.h"

#include <stdlib.h>

#include "base/number.h"

struct eviction *evictions_find(const struct evictions *evictions, const char *victim)
{
    return map_get(&evictions->by_victim, victim);
}

static struct eviction *add(struct evictions *evictions, const char *victim)
{
    evictions_remove(evictions, victim);
    struct eviction *eviction = mem_alloc(1, sizeof *eviction);
    eviction->victim = mem_strdup(victim);
    map_put(&evictions->by_victim, eviction->victim, eviction);
    return eviction;
}

void evictions_add(struct evictions *evictions, const char *victim, const struct pod *beneficiary)
{
    struct eviction *eviction = add(evictions, victim);
    eviction->beneficiary = mem_strdup(beneficiary->object.key);
    eviction->node_name = mem_strdup(beneficiary->node->name);
    eviction->priority = beneficiary->priority;
}

void evictions_add_release(struct evictions *evictions, const char *victim)
{
    add(evictions, victim)->sent = true;
}

static void destroy(struct eviction *eviction)
{
    if (!eviction)
        return;
    free(eviction->victim);
    free(eviction->beneficiary);
    free(eviction->node_name);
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
    evictions_end_reprieves(evictions, NEVER);
    VEC_FREE(&evictions->reprieves);
}

void evictions_reprieve(struct evictions *evictions, const char *uid, int64_t until_ms)
{
    VEC_PUSH(&evictions->reprieves, (struct reprieve){mem_strdup(uid), until_ms});
    evictions_remove(evictions, uid);
}

bool evictions_is_reprieved(const struct evictions *evictions, const struct pod *pod)
{
    for (size_t i = 0; i < evictions->reprieves.count; i++) {
        if (text_equal(evictions->reprieves.items[i].uid, pod->object.key))
            return true;
    }
    return false;
}

bool evictions_end_reprieves(struct evictions *evictions, int64_t now_ms)
{
    size_t before = evictions->reprieves.count;
    for (size_t i = before; i-- > 0;) {
        if (evictions->reprieves.items[i].until_ms > now_ms)
            continue;
        free(evictions->reprieves.items[i].uid);
        VEC_REMOVE(&evictions->reprieves, i);
    }
    return evictions->reprieves.count < before;
}

int64_t evictions_deadline(const struct evictions *evictions)
{
    int64_t deadline_ms = NEVER;
    for (size_t i = 0; i < evictions->reprieves.count; i++)
        deadline_ms = min64(deadline_ms, evictions->reprieves.items[i].until_ms);
    return deadline_ms;
}

bool evictions_is_leaving(const struct evictions *evictions, const struct pod *pod,
                          int64_t priority)
{
    const struct eviction *eviction = evictions_find(evictions, pod->object.key);
    return pod->terminating || (eviction && (eviction->sent || eviction->priority >= priority));
}

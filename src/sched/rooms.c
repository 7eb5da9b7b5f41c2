#include "sched/rooms.h"

#include <inttypes.h>
#include <string.h>

#define EVERY_EPOCH UINT64_MAX

struct estimate {
    struct cost cost;
    uint64_t node_changed; /* 0 if there is none yet. */
    uint64_t epoch;
};

static struct estimate *estimates_for(struct rooms *rooms, const struct attempt *attempt)
{
    const struct pod *pod = attempt->pod;
    char *key = text_printf("%" PRIu64 " %" PRId64 " %s", pod->shape->serial, pod->priority,
                            pod->claim_count ? pod->object.key : "");
    struct estimate *estimates = map_get(&rooms->by_shape, key);
    if (!estimates) {
        estimates = arena_alloc(&rooms->arena, attempt->ledger->nodes.count, sizeof *estimates);
        map_put(&rooms->by_shape, arena_strdup(&rooms->arena, key), estimates);
    }
    free(key);
    return estimates;
}

static void record(const struct rooms *rooms, const struct tolls *tolls, const struct node *node,
                   struct cost cost, struct estimate *estimate)
{
    bool is_untouched = tolls->taken.count == tolls->primed_count;
    *estimate = (struct estimate){cost, node->changed, is_untouched ? EVERY_EPOCH : rooms->epoch};
}

static bool is_better(const struct node *node, const struct node *best,
                      const struct estimate *estimates, const struct node *favourite)
{
    int order =
        cost_compare(estimates[node->slot].cost, best ? estimates[best->slot].cost : ENDLESS_COST);
    if (order || !best || best == favourite)
        return order < 0;
    return node == favourite || strcmp(node->name, best->name) < 0;
}

static struct node *cheapest(struct rooms *rooms, const struct preemption *preemption,
                             struct estimate *estimates, const struct node *favourite)
{
    const struct trial *trial = preemption->trial;
    const struct ledger *ledger = trial->attempt.ledger;
    struct node *best = NULL;
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        struct node *node = ledger->nodes.items[slot];
        struct estimate *estimate = &estimates[slot];
        if (!trial_may_use(trial, slot) || !node->spec)
            continue;
        if (estimate->node_changed != node->changed || estimate->epoch < rooms->epoch)
            record(rooms, preemption->tolls, node, preempt_estimate(preemption, node), estimate);
        if (is_better(node, best, estimates, favourite))
            best = node;
    }
    return best;
}

static bool find(struct rooms *rooms, const struct preemption *preemption,
                 struct estimate *estimates, const struct node *favourite, struct room *room)
{
    struct node *node;
    while ((node = cheapest(rooms, preemption, estimates, favourite))) {
        struct estimate *estimate = &estimates[node->slot];
        bool found = preempt_on(preemption, node, MEMBER_REFINING_STEPS, room);
        if (found && cost_compare(room->cost, estimate->cost) <= 0)
            return true;
        record(rooms, preemption->tolls, node, found ? room->cost : ENDLESS_COST, estimate);
        estimate->epoch = rooms->epoch;
    }
    return false;
}

bool rooms_find(struct rooms *rooms, const struct preemption *preemption,
                const struct node *favourite, struct room *room)
{
    const struct trial *trial = preemption->trial;
    struct estimate *estimates = estimates_for(rooms, &trial->attempt);
    if (find(rooms, preemption, estimates, favourite, room))
        return true;
    if (!trial->peers.count)
        return false;
    /* A member on one node can open another, by affinity or spread. */
    memset(estimates, 0, trial->attempt.ledger->nodes.count * sizeof *estimates);
    return find(rooms, preemption, estimates, favourite, room);
}

void rooms_doubt(struct rooms *rooms)
{
    rooms->epoch++;
}

void rooms_free(struct rooms *rooms)
{
    map_free(&rooms->by_shape);
    arena_free(&rooms->arena);
}

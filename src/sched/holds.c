#include "sched/holds.h"

static struct node *hold_node(const struct sched *sched, const struct hold *hold)
{
    struct node *node = map_get(&sched->ledger.nodes_by_name, hold->node_name);
    return node && node->spec ? node : NULL;
}

static void spare_unsent_victims(struct sched *sched, struct waiter *waiter)
{
    struct strings victims = waiter->hold->victims;
    for (size_t i = 0; i < victims.count; i++) {
        const struct eviction *eviction = evictions_find(&sched->evictions, victims.items[i]);
        if (eviction && !eviction->sent && text_equal(eviction->beneficiary, waiter->uid))
            evictions_remove(&sched->evictions, victims.items[i]);
    }
}

void hold_loosen(struct sched *sched, struct waiter *waiter)
{
    spare_unsent_victims(sched, waiter);
    ledger_cancel(&sched->ledger, waiter->pod);
}

static void destroy(struct sched *sched, struct waiter *waiter)
{
    if (!waiter->hold)
        return;
    spare_unsent_victims(sched, waiter);
    struct arena arena = waiter->hold->arena;
    arena_free(&arena);
    waiter->hold = NULL;
}

void hold_forget(struct sched *sched, struct waiter *waiter)
{
    sched->has_news |= waiter->hold != NULL;
    destroy(sched, waiter);
}

const char *hold_awaited_node(const struct waiter *waiter)
{
    const struct hold *hold = waiter ? waiter->hold : NULL;
    return hold && hold->reason == WAIT_FOR_VICTIMS ? hold->node_name : NULL;
}

const char *hold_end(enum wait_reason reason)
{
    static const char *const ends[] = {
        [WAIT_FOR_VICTIMS] = "the pods that give way to it have left",
        [WAIT_FOR_VOLUMES] = "the volume claims are bound",
        [WAIT_FOR_LOCK] = "the node's lock can be taken; its device plugin frees it after each pod",
    };
    return ends[reason];
}

static struct hold *make_hold(const struct pod *pod, enum wait_reason reason, struct cost cost,
                              struct strings victims)
{
    struct arena arena = {0};
    struct hold *hold = arena_alloc(&arena, 1, sizeof *hold);
    hold->node_name = arena_strdup(&arena, pod->node->name);
    hold->grants = grants_copy(pod->holding.grants, &arena);
    hold->shape_serial = pod->shape->serial;
    hold->cost = cost;
    hold->reason = reason;
    hold->message =
        arena_printf(&arena, "room is held on node %s until %s", hold->node_name, hold_end(reason));
    hold->victims = (struct strings){ARENA_COPY(&arena, &victims), victims.count};
    for (size_t i = 0; i < victims.count; i++)
        hold->victims.items[i] = arena_strdup(&arena, victims.items[i]);
    hold->arena = arena;
    return hold;
}

void hold_take(struct sched *sched, struct waiter *waiter, enum wait_reason reason,
               struct cost cost, struct strings victims)
{
    struct pod *pod = waiter->pod;
    struct node *node = pod->node;
    struct hold *hold = make_hold(pod, reason, cost, victims);
    /* A move frees room on one node, and may take from a lesser pod's hold on the other. */
    sched->has_news |= !waiter->hold || !text_equal(waiter->hold->node_name, hold->node_name);
    destroy(sched, waiter);
    waiter->hold = hold;
    ledger_cancel(&sched->ledger, pod);
    ledger_hold(&sched->ledger, pod, node, hold->grants);
    for (size_t i = 0; i < victims.count; i++)
        evictions_add(&sched->evictions, victims.items[i], pod);
}

void hold_carry_over(struct sched *sched, struct waiter *waiter)
{
    struct node *node = hold_node(sched, waiter->hold);
    if (node && waiter->hold->shape_serial == waiter->pod->shape->serial)
        ledger_hold(&sched->ledger, waiter->pod, node, waiter->hold->grants);
    else
        hold_forget(sched, waiter);
}

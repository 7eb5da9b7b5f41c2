#include "sched/holds.h"

struct node *hold_node(const struct sched *sched, const struct hold *hold)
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

static enum wait_reason reason_to_hold(const struct placement *placement, const struct shape *shape,
                                       const struct room *room)
{
    if (room->cost.waits)
        return WAIT_FOR_VICTIMS;
    if (!placement->volumes.ready)
        return WAIT_FOR_VOLUMES;
    return node_stalls(placement->node, shape) ? WAIT_FOR_LOCK : WAIT_FOR_VICTIMS;
}

static struct hold *make_hold(const struct trial *trial, const struct room *room)
{
    static const char *const ends[] = {
        [WAIT_FOR_VICTIMS] = "pods of lower priority have left",
        [WAIT_FOR_VOLUMES] = "the pod's volume claims are bound",
        [WAIT_FOR_LOCK] = "the node's lock can be taken; its device plugin frees it after each pod",
    };
    const struct placement *placement = &trial->placement;
    const struct shape *shape = trial->attempt.pod->shape;
    const char *node_name = placement->node->name;
    struct arena arena = {0};
    struct hold *hold = arena_alloc(&arena, 1, sizeof *hold);
    hold->node_name = arena_strdup(&arena, node_name);
    hold->grants =
        grants_copy(card_choice_grants(&placement->choice, shape, placement->node, &arena), &arena);
    hold->shape_serial = shape->serial;
    hold->cost = room->cost;
    hold->reason = reason_to_hold(placement, shape, room);
    hold->message =
        arena_printf(&arena, "room is held on node %s until %s", node_name, ends[hold->reason]);
    struct strings *victims = &hold->victims;
    victims->items = arena_alloc(&arena, (size_t)room->cost.victims, sizeof *victims->items);
    for (; victims->count < (size_t)room->cost.victims; victims->count++)
        victims->items[victims->count] =
            arena_strdup(&arena, room->victims[victims->count]->object.key);
    hold->arena = arena;
    return hold;
}

void hold_take(struct sched *sched, struct waiter *waiter, const struct trial *trial,
               const struct room *room)
{
    struct hold *hold = make_hold(trial, room);
    /* A move frees room on one node, and may take from a lesser pod's hold on the other. */
    sched->has_news |= !waiter->hold || !text_equal(waiter->hold->node_name, hold->node_name);
    destroy(sched, waiter);
    waiter->hold = hold;
    ledger_hold(&sched->ledger, waiter->pod, trial->placement.node, hold->grants);
    for (size_t i = 0; i < hold->victims.count; i++)
        evictions_add(&sched->evictions, hold->victims.items[i], waiter->pod);
}

void hold_carry_over(struct sched *sched, struct waiter *waiter)
{
    struct node *node = hold_node(sched, waiter->hold);
    if (node && waiter->hold->shape_serial == waiter->pod->shape->serial)
        ledger_hold(&sched->ledger, waiter->pod, node, waiter->hold->grants);
    else
        hold_forget(sched, waiter);
}

/* Nobody is evicted until the pod's own status shows the nomination. That proves the pod still
 * waits, and lets a successor keep the room. A victim whose bind is in flight is waited for. */
static bool may_send_for_victims(const struct sched *sched, const struct waiter *waiter)
{
    const struct hold *hold = waiter->hold;
    if (sched->options.offline)
        return true;
    for (size_t i = 0; i < hold->victims.count; i++) {
        if (!ledger_pod(&sched->ledger, hold->victims.items[i])->node_name)
            return false;
    }
    return text_equal(waiter->pod->nominated_node, hold->node_name);
}

void promise_volumes(const struct placement *placement)
{
    for (size_t i = 0; i < placement->volumes.step_count; i++) {
        struct claim *claim = placement->volumes.steps[i].claim;
        struct volume *volume = placement->volumes.steps[i].volume;
        if (volume)
            volume->promised_claim = (struct claim_ref){
                arena_strdup(&volume->object.arena, claim->object.key),
                arena_strdup(&volume->object.arena, claim->object.uid),
            };
        else
            claim->promised_node = arena_strdup(&claim->object.arena, placement->node->name);
    }
}

void forget_promises(const struct ledger *ledger)
{
    MAP_FOR_EACH (entry, &ledger->objects[KIND_VOLUME])
        ((struct volume *)entry->value)->promised_claim = (struct claim_ref){0};
    MAP_FOR_EACH (entry, &ledger->objects[KIND_CLAIM])
        ((struct claim *)entry->value)->promised_node = NULL;
}

void hold_act(struct sched *sched, struct waiter *waiter, const struct trial *trial,
              struct intent *intent)
{
    const struct hold *hold = waiter->hold;
    const struct volume_plan *volumes = &trial->placement.volumes;
    reports_tell(waiter, hold->reason, hold->message, intent);
    intent->kind = INTENT_HOLD;
    intent->pod = waiter->pod;
    if (hold->reason == WAIT_FOR_VOLUMES) {
        waiter->hold->volumes_promised = true;
        promise_volumes(&trial->placement);
        intent->volume_steps = arena_copy(&sched->intent_arena, volumes->steps, volumes->step_count,
                                          sizeof *volumes->steps);
        intent->volume_step_count = volumes->step_count;
    } else if (may_send_for_victims(sched, waiter)) {
        intent->victims = hold->victims;
        for (size_t i = 0; i < hold->victims.count; i++)
            evictions_find(&sched->evictions, hold->victims.items[i])->sent = true;
    }
}

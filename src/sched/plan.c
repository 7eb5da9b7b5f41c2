#include "sched/plan.h"

#include "base/number.h"
#include "sched/ceilings.h"
#include "sched/headroom.h"
#include "sched/holds.h"
#include "sched/promises.h"
#include "sched/shares.h"

#define LONE_REFINING_STEPS 20000

void plan_begin(struct plan *plan, struct sched *sched, enum force force)
{
    *plan = (struct plan){sched, .may_reclaim = sched->options.sharing.reclaim};
    if (plan->may_reclaim)
        shares_refresh(&sched->ledger.gangs);
    tolls_begin(&plan->tolls, &sched->ledger, &sched->evictions, &sched->options.sharing, force);
}

/* Costs on a victim's node have changed, though the ledger has not. */
static void touch_victims(struct plan *plan, size_t from)
{
    for (size_t i = from; plan->is_for_many && i < plan->tolls.taken.count; i++)
        ledger_touch(&plan->sched->ledger, plan->tolls.taken.items[i].prey.pod->node);
}

void plan_undo(struct plan *plan, size_t seats_kept)
{
    while (plan->seats.count > seats_kept) {
        const struct seat *seat = &plan->seats.items[--plan->seats.count];
        promises_withdraw(&seat->volumes);
        ledger_cancel(&plan->sched->ledger, seat->waiter->pod);
        if (seat->first_victim == seat->end_victim)
            continue;
        touch_victims(plan, seat->first_victim);
        tolls_give_back(&plan->tolls, seat->first_victim);
    }
    rooms_doubt(&plan->rooms);
}

void plan_end(struct plan *plan)
{
    plan_undo(plan, 0);
    tolls_end(&plan->tolls);
    rooms_free(&plan->rooms);
    VEC_FREE(&plan->seats);
    arena_free(&plan->arena);
}

int64_t plan_reach(const struct sched *sched, const struct pod *pod)
{
    bool allowed = in_real_gang(pod) ? sched->options.sharing.preempt : sched->options.preemption;
    return allowed && pod->may_preempt ? pod->priority : INT64_MIN;
}

/* The rights are worked out only for a pod that needs them. */
static void assert_rights(struct plan *plan, const struct waiter *waiter)
{
    const struct sched *sched = plan->sched;
    const struct pod *pod = waiter->pod;
    const struct usage least = usage_at_least(pod->shape);
    struct claimant *claimant = &plan->tolls.claimant;
    *claimant = (struct claimant){pod, .holds_room = waiter->hold != NULL};
    if (plan->tolls.force != FORCE_EVICT)
        return;
    claimant->awaited_node = hold_awaited_node(waiter);
    tolls_prime(&plan->tolls);
    claimant->by_priority = plan_reach(sched, pod) > sched->ledger.lowest_priority;
    claimant->by_reclaim =
        plan->may_reclaim && pod->may_preempt &&
        shares_entitle(plan->tolls.rules, queue_of(pod), &least, false) &&
        shares_others_may_owe(plan->tolls.rules, &sched->ledger.gangs.queues, queue_of(pod));
}

struct node *plan_favourite_node(const struct plan *plan, const struct waiter *waiter)
{
    const char *name = waiter->hold ? waiter->hold->node_name : NULL;
    if (plan->restores)
        name = waiter->pod->nominated_node;
    else if (plan->tolls.force == FORCE_OUTWAIT)
        name = waiter->outwaited_node;
    struct node *node = name ? map_get(&plan->sched->ledger.nodes_by_name, name) : NULL;
    return node && node->spec ? node : NULL;
}

static bool has_any_right(const struct plan *plan)
{
    const struct claimant *claimant = &plan->tolls.claimant;
    return claimant->by_priority || claimant->by_reclaim || plan->tolls.force == FORCE_OUTWAIT;
}

static enum outcome place_now(struct trial *trial, const struct waiter *waiter, struct room *room)
{
    enum outcome outcome = place(trial, waiter->shunned_node);
    if (outcome == OUTCOME_FITS)
        *room = (struct room){trial->placement.node, .cost = NO_COST};
    return outcome;
}

/* For a pod that fits nowhere as things stand; `outcome` says why not. */
static enum outcome force_room(struct plan *plan, const struct waiter *waiter, struct trial *trial,
                               enum outcome outcome, struct room *room)
{
    const struct preemption preemption = {trial, &plan->tolls};
    bool is_capped = trial->heeds_ceilings && queue_of(waiter->pod)->is_bounded;
    trial->heeds_ceilings = false;
    if (is_capped && has_any_right(plan) && place_now(trial, waiter, room) == OUTCOME_FITS)
        return OUTCOME_FITS;
    if (plan->is_for_many && has_any_right(plan))
        return rooms_find(&plan->rooms, &preemption, plan_favourite_node(plan, waiter), room)
                   ? OUTCOME_FITS
                   : OUTCOME_REFUSED;
    enum outcome by_force = preempt_anywhere(&preemption, room);
    return by_force == OUTCOME_NO_NODE ? outcome : by_force;
}

static bool fits_favourite(struct plan *plan, struct trial *trial, struct node *node,
                           struct room *room)
{
    const struct preemption preemption = {trial, &plan->tolls};
    bool heeds_ceilings = trial->heeds_ceilings;
    trial->heeds_ceilings = false;
    bool fits = preempt_on(&preemption, node,
                           plan->is_for_many ? MEMBER_REFINING_STEPS : LONE_REFINING_STEPS, room);
    trial->heeds_ceilings = heeds_ceilings;
    return fits;
}

/* Room that is there now beats room to wait for, and the favourite beats an equal node. */
static enum outcome find_room(struct plan *plan, const struct waiter *waiter, struct trial *trial,
                              struct room *room)
{
    const struct shape *shape = waiter->pod->shape;
    struct node *favourite = plan_favourite_node(plan, waiter);
    if (favourite)
        assert_rights(plan, waiter);
    bool will_do = favourite && fits_favourite(plan, trial, favourite, room) &&
                   (!waiter->hold || cost_compare(room->cost, waiter->hold->cost) <= 0);
    bool is_ready = will_do && !room->cost.waits;
    if (plan->restores || (is_ready && !node_stalls(favourite, shape)))
        return will_do ? OUTCOME_FITS : OUTCOME_REFUSED;

    enum outcome outcome = place_now(trial, waiter, room);
    if (outcome == OUTCOME_FITS && !(is_ready && node_stalls(room->node, shape)))
        return outcome;
    bool stays = waiter->hold || plan->keeps_to_nodes;
    if (will_do && stays && fits_favourite(plan, trial, favourite, room))
        return OUTCOME_FITS;
    assert_rights(plan, waiter);
    return force_room(plan, waiter, trial, outcome, room);
}

/* The search took them in the same order, so each is still allowed. */
static void take_victims(struct tolls *tolls, const struct room *room)
{
    size_t before = tolls->taken.count;
    for (size_t i = 0; i < room->victim_count; i++) {
        struct prey prey = tolls_prey(tolls, room->victims[i]);
        tolls_take(tolls, &prey, NO_COST);
    }
    tolls_take_remnants(tolls, before);
}

static bool pass_ceilings(struct plan *plan, struct trial *trial, struct seat *seat)
{
    const struct queue *queue = queue_of(seat->waiter->pod);
    const struct gangs *gangs = &plan->sched->ledger.gangs;
    if (!queue->is_bounded || plan->tolls.force == FORCE_OUTWAIT)
        return true;
    const struct usage usage = trial_usage(trial);
    struct excess excess;
    if (ceilings_allow(gangs, queue, &usage, COUNT_ALL, &excess))
        return true;
    seat->cost.waits = true;
    return has_any_right(plan) && headroom_make(&plan->tolls, &usage, &seat->cost);
}

/* Those that the ceilings would call for, besides the room's own victims. */
static struct room victims_for_ceilings(struct plan *plan, struct trial *trial,
                                        const struct room *room)
{
    struct tolls *tolls = &plan->tolls;
    const struct usage usage = trial_usage(trial);
    struct room more = {.cost = NO_COST};
    size_t before = tolls->taken.count;
    take_victims(tolls, room);
    size_t first = tolls->taken.count;
    if (headroom_make(tolls, &usage, &more.cost)) {
        more.victim_count = tolls->taken.count - first;
        more.victims = arena_alloc(&trial->arena, more.victim_count, sizeof *more.victims);
    }
    for (size_t i = 0; i < more.victim_count; i++)
        more.victims[i] = tolls->taken.items[first + i].prey.pod;
    tolls_give_back(tolls, before);
    return more;
}

/* Victims for the ceilings may free the node as well, so it is searched again once they are taken.
 * The room keeps its cost, which the next search for this pod will be held against. */
static bool take_room(struct plan *plan, struct trial *trial, const struct room *room)
{
    struct tolls *tolls = &plan->tolls;
    size_t before = tolls->taken.count;
    struct room rest = *room;
    struct room first = {0};
    if (room->victim_count && tolls->force == FORCE_EVICT &&
        queue_of(trial->attempt.pod)->is_bounded)
        first = victims_for_ceilings(plan, trial, room);
    take_victims(tolls, &first);
    if (first.victim_count && !fits_favourite(plan, trial, room->node, &rest)) {
        tolls_give_back(tolls, before);
        if (!fits_favourite(plan, trial, room->node, &rest))
            return false;
    }
    take_victims(tolls, &rest);
    return true;
}

static bool sit(struct plan *plan, struct waiter *waiter, struct trial *trial,
                const struct room *room)
{
    struct tolls *tolls = &plan->tolls;
    struct seat seat = {waiter, room->cost, .first_victim = tolls->taken.count};
    if (!take_room(plan, trial, room) || !pass_ceilings(plan, trial, &seat)) {
        tolls_give_back(tolls, seat.first_victim);
        return false;
    }
    seat.end_victim = tolls->taken.count;
    seat.volumes = trial->placement.volumes;
    for (size_t i = seat.first_victim; i < seat.end_victim; i++)
        seat.reclaims |= tolls_is_reclaim(tolls, tolls->taken.items[i].prey.pod);
    touch_victims(plan, seat.first_victim);
    if (seat.volumes.step_count)
        seat.volumes.steps = arena_copy(&plan->arena, seat.volumes.steps, seat.volumes.step_count,
                                        sizeof *seat.volumes.steps);
    promises_make(&seat.volumes, room->node);
    ledger_reserve(&plan->sched->ledger, waiter->pod, room->node, trial_grants(trial));
    VEC_PUSH(&plan->seats, seat);
    return true;
}

bool plan_seat(struct plan *plan, struct waiter *waiter, const bool *within)
{
    struct sched *sched = plan->sched;
    struct trial trial;
    struct room room;
    /* Evictions that are under way must lie below this plan's own. */
    if (plan->is_for_many)
        assert_rights(plan, waiter);
    bool admitted = trial_begin(&trial, &sched->ledger, &sched->tables, waiter->pod, NULL);
    trial.within = within;
    trial.heeds_ceilings = plan->tolls.force != FORCE_OUTWAIT;
    plan->outcome = admitted ? find_room(plan, waiter, &trial, &room) : OUTCOME_REFUSED;
    if (plan->outcome == OUTCOME_FITS && !sit(plan, waiter, &trial, &room))
        plan->outcome = OUTCOME_REFUSED;
    trial_end(&trial);
    return plan->outcome == OUTCOME_FITS;
}

struct cost plan_cost(const struct plan *plan, size_t from)
{
    struct cost sum = NO_COST;
    for (size_t i = from; i < plan->seats.count; i++) {
        struct cost cost = plan->seats.items[i].cost;
        sum.broken_budgets += cost.broken_budgets;
        sum.highest_priority = max64(sum.highest_priority, cost.highest_priority);
        sum.ended_jobs += cost.ended_jobs;
        sum.victims += cost.victims;
        sum.priority_sum = add64(sum.priority_sum, cost.priority_sum);
        sum.waits |= cost.waits;
    }
    return sum;
}

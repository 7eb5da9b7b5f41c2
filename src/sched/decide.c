#include "sched/decide.h"

#include "sched/holds.h"
#include "sched/node_fit.h"
#include "sched/preempt.h"

static bool may_evict(const struct sched *sched, const struct pod *pod)
{
    return sched->options.preemption && pod->may_preempt;
}

/* Where no node suited before, only one that has changed since can suit now. */
static bool still_has_no_node(const struct sched *sched, const struct waiter *waiter)
{
    const struct pod *pod = waiter->pod;
    uint64_t since = waiter->line->no_node_as_of;
    struct effort effort = FULL_EFFORT;
    const struct node *node = NULL;
    while (since && (node = ledger_next_changed(&sched->ledger, node, since))) {
        if (node_could_fit(pod->shape, node, &effort) ||
            preempt_could_help(pod, may_evict(sched, pod), node, &effort))
            return false;
    }
    return since != 0;
}

/* Room that is there now beats room to wait for, and the held node beats an equal one. */
static enum outcome plan(struct sched *sched, const struct waiter *waiter, struct trial *trial,
                         struct room *room)
{
    const struct preemption preemption = {trial, &sched->evictions, may_evict(sched, waiter->pod)};
    struct node *held = waiter->hold ? hold_node(sched, waiter->hold) : NULL;
    bool held_will_do = held && preempt_on(&preemption, held, room) &&
                        cost_compare(room->cost, waiter->hold->cost) <= 0;
    bool held_is_ready = held_will_do && !room->cost.waits;
    const struct shape *shape = waiter->pod->shape;
    if (held_is_ready && !node_stalls(held, shape))
        return OUTCOME_FITS;

    enum outcome outcome = place(trial, waiter->shunned_node);
    if (outcome == OUTCOME_FITS && !(held_is_ready && node_stalls(trial->placement.node, shape))) {
        *room = (struct room){trial->placement.node, .cost = NO_COST};
        return outcome;
    }
    if (held_will_do && preempt_on(&preemption, held, room))
        return OUTCOME_FITS;
    enum outcome by_force = preempt_anywhere(&preemption, room);
    return by_force == OUTCOME_NO_NODE ? outcome : by_force;
}

static bool has_tentative_pod(const struct node *node)
{
    LIST_FOR_EACH (link, &node->pods) {
        if (pod_on_node(link)->tentative)
            return true;
    }
    return false;
}

static void reserve(struct sched *sched, struct waiter *waiter, struct trial *trial,
                    struct intent *intent)
{
    const struct placement *placement = &trial->placement;
    struct pod *pod = waiter->pod;
    hold_forget(sched, waiter);
    /* Room that was held there may be gone. */
    sched->has_news |= sched->ledger.held.count && has_tentative_pod(placement->node);
    backlog_leave(&sched->backlog, waiter);
    promise_volumes(placement);
    ledger_reserve(&sched->ledger, pod, placement->node, trial_grants(trial));
    *intent = (struct intent){INTENT_BIND, .pod = pod};
}

/* A claim has lost what we chose for it, as when a provisioner gives up on a node. */
static bool volumes_fell_through(const struct waiter *waiter, const struct trial *trial)
{
    return waiter->hold && waiter->hold->volumes_promised && trial->placement.volumes.step_count &&
           text_equal(waiter->hold->node_name, trial->placement.node->name);
}

static void start_over(struct sched *sched, struct waiter *waiter, int64_t now_ms)
{
    mem_replace(&waiter->shunned_node, waiter->hold->node_name);
    hold_forget(sched, waiter);
    waiter_failed(waiter, true, now_ms);
    backlog_refile(&sched->backlog, waiter, now_ms);
}

static void hold(struct sched *sched, struct waiter *waiter, const struct trial *trial,
                 const struct room *room, int64_t now_ms, struct intent *intent)
{
    hold_take(sched, waiter, trial, room);
    hold_act(sched, waiter, trial, intent);
    backlog_refile(&sched->backlog, waiter, now_ms);
    backlog_block(&sched->backlog, waiter->line);
}

static void refuse(struct sched *sched, struct waiter *waiter, enum outcome outcome, int64_t now_ms)
{
    if (waiter->hold) {
        hold_forget(sched, waiter);
        backlog_refile(&sched->backlog, waiter, now_ms);
    }
    waiter->line->no_node_as_of = outcome == OUTCOME_NO_NODE ? sched->ledger.clock : 0;
    backlog_block(&sched->backlog, waiter->line);
    reports_line_blocked(&sched->backlog, waiter->line);
}

static bool can_bind(const struct sched *sched, const struct trial *trial, const struct room *room)
{
    return !room->cost.waits && (trial->placement.volumes.ready || sched->options.offline) &&
           !node_stalls(room->node, trial->attempt.pod->shape);
}

void decide(struct sched *sched, struct waiter *waiter, int64_t now_ms, struct intent *intent)
{
    if (waiter->hold) {
        hold_loosen(sched, waiter);
    } else if (still_has_no_node(sched, waiter)) {
        refuse(sched, waiter, OUTCOME_NO_NODE, now_ms);
        return;
    }
    waiter->line->no_node_as_of = 0;
    waiter->nomination_checked = true; /* Any that it shows from now on is our own. */

    struct trial trial;
    struct room room;
    enum outcome outcome = trial_begin(&trial, &sched->ledger, &sched->tables, waiter->pod, NULL)
                               ? plan(sched, waiter, &trial, &room)
                               : OUTCOME_REFUSED;
    if (outcome != OUTCOME_FITS)
        sched->futile_trials++;
    else if (sched->futile_trials)
        sched->futile_trials--;

    if (outcome != OUTCOME_FITS)
        refuse(sched, waiter, outcome, now_ms);
    else if (can_bind(sched, &trial, &room))
        reserve(sched, waiter, &trial, intent);
    else if (volumes_fell_through(waiter, &trial))
        start_over(sched, waiter, now_ms);
    else
        hold(sched, waiter, &trial, &room, now_ms, intent);
    trial_end(&trial);
}

void decide_nomination(struct sched *sched, struct waiter *waiter, int64_t now_ms)
{
    const struct pod *pod = waiter->pod;
    waiter->nomination_checked = true;
    struct node *node = pod->nominated_node && !waiter->hold
                            ? map_get(&sched->ledger.nodes_by_name, pod->nominated_node)
                            : NULL;
    if (!node || !node->spec)
        return;
    struct trial trial;
    struct room room;
    const struct preemption preemption = {&trial, &sched->evictions, may_evict(sched, pod)};
    if (trial_begin(&trial, &sched->ledger, &sched->tables, pod, NULL) &&
        preempt_on(&preemption, node, &room)) {
        hold_take(sched, waiter, &trial, &room);
        backlog_refile(&sched->backlog, waiter, now_ms);
    }
    trial_end(&trial);
}

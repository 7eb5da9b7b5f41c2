#include "sched/commit.h"

#include "sched/holds.h"
#include "sched/promises.h"

struct waiter *plan_fallen_through(const struct plan *plan)
{
    for (size_t i = 0; !plan->sched->options.offline && i < plan->seats.count; i++) {
        const struct seat *seat = &plan->seats.items[i];
        const struct hold *hold = seat->waiter->hold;
        if (hold && hold->volumes_promised && seat->volumes.step_count &&
            text_equal(hold->node_name, seat->waiter->pod->node->name))
            return seat->waiter;
    }
    return NULL;
}

/* The first thing that some pod must wait for, or WAIT_FOR_NODE if there is none. */
static enum wait_reason obstacle(const struct plan *plan)
{
    bool volumes_wait = false;
    bool stalls = false;
    for (size_t i = 0; i < plan->seats.count; i++) {
        const struct seat *seat = &plan->seats.items[i];
        const struct pod *pod = seat->waiter->pod;
        if (seat->cost.waits)
            return WAIT_FOR_VICTIMS;
        volumes_wait |= !seat->volumes.ready && !plan->sched->options.offline;
        stalls |= node_stalls(pod->node, pod->shape);
    }
    if (volumes_wait)
        return WAIT_FOR_VOLUMES;
    return stalls ? WAIT_FOR_LOCK : WAIT_FOR_NODE;
}

static bool has_tentative_pod(const struct node *node)
{
    LIST_FOR_EACH (link, &node->pods) {
        if (pod_on_node(link)->tentative)
            return true;
    }
    return false;
}

static void bind_all(struct plan *plan, struct intent *intent)
{
    struct sched *sched = plan->sched;
    for (size_t i = 0; i < plan->seats.count; i++) {
        struct seat *seat = &plan->seats.items[i];
        struct pod *pod = seat->waiter->pod;
        hold_forget(sched, seat->waiter);
        /* Room that was held there may be gone. */
        sched->has_news |= sched->ledger.held.count && has_tentative_pod(pod->node);
        backlog_leave(&sched->backlog, seat->waiter);
        promises_keep(&seat->volumes);
        intent = intent_append(intent, &sched->intent_arena);
        *intent = (struct intent){INTENT_BIND, .pod = pod};
    }
}

/* Nobody is evicted until each pod's own status shows its nomination. That proves the pods still
 * wait, and lets a successor keep the room. A victim whose bind is in flight is waited for. */
static bool may_send_for_victims(const struct plan *plan)
{
    const struct tolls *tolls = &plan->tolls;
    bool may = true;
    for (size_t i = tolls->primed_count; may && i < tolls->taken.count; i++)
        may = tolls->taken.items[i].prey.pod->node_name != NULL;
    for (size_t i = 0; may && i < plan->seats.count; i++) {
        const struct pod *pod = plan->seats.items[i].waiter->pod;
        may = text_equal(pod->nominated_node, pod->node->name);
    }
    return may || plan->sched->options.offline;
}

static struct strings victims_of(struct plan *plan, const struct seat *seat)
{
    struct strings victims = {0};
    victims.items =
        arena_alloc(&plan->arena, seat->end_victim - seat->first_victim, sizeof *victims.items);
    for (size_t i = seat->first_victim; i < seat->end_victim; i++)
        victims.items[victims.count++] = plan->tolls.taken.items[i].prey.pod->object.key;
    return victims;
}

static void send_for(struct sched *sched, const struct seat *seat, const char *victim)
{
    struct eviction *eviction = evictions_find(&sched->evictions, victim);
    eviction->sent = true;
    eviction->reclaims = seat->reclaims && queue_of(ledger_pod(&sched->ledger, victim)) !=
                                               queue_of(seat->waiter->pod);
}

static void act(struct sched *sched, struct seat *seat, bool evicts, struct intent *intent)
{
    struct waiter *waiter = seat->waiter;
    struct hold *hold = waiter->hold;
    reports_tell(waiter, hold->reason, hold->message, intent);
    intent->kind = INTENT_HOLD;
    intent->pod = waiter->pod;
    if (hold->reason == WAIT_FOR_VOLUMES) {
        hold->volumes_promised = true;
        promises_keep(&seat->volumes);
        intent->volume_step_count = seat->volumes.step_count;
        intent->volume_steps = arena_copy(&sched->intent_arena, seat->volumes.steps,
                                          seat->volumes.step_count, sizeof *seat->volumes.steps);
    } else if (evicts) {
        intent->victims = hold->victims;
        for (size_t i = 0; i < hold->victims.count; i++)
            send_for(sched, seat, hold->victims.items[i]);
    }
}

static void hold_all(struct plan *plan, enum wait_reason reason, int64_t now_ms,
                     struct intent *intent)
{
    struct sched *sched = plan->sched;
    bool evicts = may_send_for_victims(plan);
    for (size_t i = 0; i < plan->seats.count; i++) {
        struct seat *seat = &plan->seats.items[i];
        hold_take(sched, seat->waiter, reason, seat->cost, victims_of(plan, seat));
        if (plan->restores || reason != WAIT_FOR_VOLUMES)
            promises_withdraw(&seat->volumes);
        if (!plan->restores) {
            intent = intent_append(intent, &sched->intent_arena);
            act(sched, seat, evicts, intent);
        }
        backlog_refile(&sched->backlog, seat->waiter, now_ms);
    }
}

const struct hold *plan_commit(struct plan *plan, int64_t now_ms, struct intent *intent)
{
    enum wait_reason reason = obstacle(plan);
    const struct waiter *first = plan->seats.items[0].waiter;
    if (reason == WAIT_FOR_NODE && !plan->restores)
        bind_all(plan, intent);
    else
        hold_all(plan, reason == WAIT_FOR_NODE ? WAIT_FOR_VICTIMS : reason, now_ms, intent);
    plan->seats.count = 0;
    return first->hold;
}

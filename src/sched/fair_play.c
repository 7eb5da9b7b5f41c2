#include "sched/fair_play.h"

#include "sched/shares.h"

static struct queue *queue_of_plan(const struct plan *plan)
{
    return queue_of(plan->seats.items[0].waiter->pod);
}

/* Room that is held for the queue's other pods is as good as theirs. */
static bool all_reclaim_within_share(const struct plan *plan)
{
    struct tally held = {0};
    LIST_FOR_EACH (link, &plan->sched->ledger.held) {
        const struct pod *pod = CONTAINER_OF(link, struct pod, among_unbound);
        if (!pod->stand_in && queue_of(pod) == queue_of_plan(plan))
            tally_add_usage(&held, &pod->usage, 1);
    }
    bool all = true;
    for (size_t i = 0; all && i < plan->seats.count; i++) {
        const struct seat *seat = &plan->seats.items[i];
        all = !seat->reclaims || shares_entitle_with(plan->tolls.rules, queue_of_plan(plan),
                                                     &seat->waiter->pod->usage, &held);
    }
    tally_free(&held);
    return all;
}

static bool was_within_share(const struct plan *plan, const struct pod *pod)
{
    const struct tolls *tolls = &plan->tolls;
    struct tally undone = {0};
    for (size_t i = 0; i < plan->seats.count; i++)
        tally_add_usage(&undone, &plan->seats.items[i].waiter->pod->usage, -1);
    for (size_t i = tolls->primed_count; i < tolls->taken.count; i++) {
        const struct pod *victim = tolls->taken.items[i].prey.pod;
        if (queue_of(victim) == queue_of(pod))
            tally_add_usage(&undone, &victim->usage, 1);
    }
    bool was = shares_entitle_with(tolls->rules, queue_of(pod), &pod->usage, &undone);
    tally_free(&undone);
    return was;
}

/* For a pod beyond its share: whether the victims' loss would give some queue a claim on it. */
static bool invites_reclaim(const struct plan *plan, const struct pod *pod)
{
    const struct tolls *tolls = &plan->tolls;
    bool takes_own = false;
    for (size_t i = tolls->primed_count; i < tolls->taken.count; i++) {
        const struct pod *victim = tolls->taken.items[i].prey.pod;
        const struct queue *loser = queue_of(victim);
        takes_own |= loser == queue_of(pod);
        if (loser && loser != queue_of(pod) && shares_is_owed(tolls->rules, loser, &victim->usage))
            return true;
    }
    return takes_own && was_within_share(plan, pod) &&
           shares_others_are_owed(tolls->rules, &plan->sched->ledger.gangs.queues, queue_of(pod));
}

bool plan_plays_fair(const struct plan *plan)
{
    const struct tolls *tolls = &plan->tolls;
    if (!tolls->rules->reclaim || tolls->taken.count == tolls->primed_count)
        return true;
    for (size_t i = 0; i < plan->seats.count; i++) {
        const struct pod *pod = plan->seats.items[i].waiter->pod;
        bool can_be_reclaimed = !pod->is_system && !queue_of(pod)->spec->shielded &&
                                !shares_entitle(tolls->rules, queue_of(pod), &pod->usage, true);
        if (can_be_reclaimed)
            return !invites_reclaim(plan, pod) && all_reclaim_within_share(plan);
    }
    return all_reclaim_within_share(plan);
}

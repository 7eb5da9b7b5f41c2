#include "sched/tolls.h"

#include "base/number.h"
#include "model/roster.h"
#include "sched/ceilings.h"
#include "sched/shares.h"

struct stricken_gang {
    struct roster roster; /* Of those that stay. */
    int64_t staying;      /* The same without those that have succeeded. */
    bool broken;
    bool checked, touchable; /* Whether all of its members are. */
};

int cost_compare(struct cost a, struct cost b)
{
    if (a.broken_budgets != b.broken_budgets)
        return compare64(a.broken_budgets, b.broken_budgets);
    if (a.highest_priority != b.highest_priority)
        return compare64(a.highest_priority, b.highest_priority);
    if (a.ended_jobs != b.ended_jobs)
        return compare64(a.ended_jobs, b.ended_jobs);
    if (a.victims != b.victims)
        return compare64(a.victims, b.victims);
    return a.priority_sum != b.priority_sum ? compare64(a.priority_sum, b.priority_sum)
                                            : a.waits - b.waits;
}

void tolls_begin(struct tolls *tolls, const struct ledger *ledger,
                 const struct evictions *evictions, const struct sharing_rules *rules,
                 enum force force)
{
    *tolls = (struct tolls){ledger, evictions, rules, force,
                            .budgets = {ledger, .arena = &tolls->arena}};
}

void tolls_end(struct tolls *tolls)
{
    tolls_give_back(tolls, 0);
    MAP_FOR_EACH (entry, &tolls->by_gang)
        roster_free(&((struct stricken_gang *)entry->value)->roster);
    map_free(&tolls->by_gang);
    budgets_free(&tolls->budgets);
    VEC_FREE(&tolls->taken);
    arena_free(&tolls->arena);
}

/* Priority alone does not say whose held room may be taken, as it may count in one queue only. */
static bool leaves_for_a_fellow(const struct tolls *tolls, const struct eviction *eviction)
{
    const struct pod *beneficiary = ledger_pod(tolls->ledger, eviction->beneficiary);
    return tolls->claimant.awaited_node && beneficiary && !tolls_displace(tolls, beneficiary);
}

void tolls_prime(struct tolls *tolls)
{
    if (tolls->primed)
        return;
    MAP_FOR_EACH (entry, &tolls->evictions->by_victim) {
        struct pod *victim = ledger_pod(tolls->ledger, entry->key);
        if (!evictions_is_leaving(tolls->evictions, victim, tolls->claimant.pod->priority) &&
            !leaves_for_a_fellow(tolls, entry->value))
            continue;
        struct prey prey = tolls_prey(tolls, victim);
        tolls_take(tolls, &prey, NO_COST);
    }
    tolls->primed = true;
    tolls->primed_count = tolls->taken.count;
}

static bool is_own(const struct tolls *tolls, const struct pod *other)
{
    return in_real_gang(other) && other->gang == tolls->claimant.pod->gang;
}

static bool crosses_queues(const struct tolls *tolls, const struct pod *other)
{
    return queue_of(other) && queue_of(other) != queue_of(tolls->claimant.pod);
}

/* A gang's priority counts in its own queue only. A lone pod's counts everywhere. */
static bool outranks(const struct tolls *tolls, const struct pod *other)
{
    const struct pod *pod = tolls->claimant.pod;
    return other->priority < pod->priority && !is_own(tolls, other) &&
           (!in_real_gang(pod) || queue_of(other) == queue_of(pod));
}

/* Where queues reclaim, a lone pod keeps off what would be taken straight back. */
static bool would_be_reclaimed(const struct tolls *tolls, const struct pod *other)
{
    return tolls->rules->reclaim && crosses_queues(tolls, other) && !tolls->claimant.pod->is_system;
}

/* Room that a pod has by its queue's share must not pass to one beyond it, which would lose it. */
static bool would_squander(const struct tolls *tolls, const struct pod *holder)
{
    const struct pod *pod = tolls->claimant.pod;
    if (!tolls->rules->reclaim || holder->stand_in || pod->is_system || !queue_of(holder) ||
        crosses_queues(tolls, holder))
        return false;
    const struct usage least = usage_at_least(pod->shape);
    return shares_entitle(tolls->rules, queue_of(holder), &holder->usage, false) &&
           !shares_entitle(tolls->rules, queue_of(holder), &least, false);
}

bool tolls_displace(const struct tolls *tolls, const struct pod *tentative)
{
    if (tolls->force == FORCE_OUTWAIT)
        return true;
    if (tentative->gang && tentative->gang->cut_short_unix_ms)
        return false; /* A repair goes before all else. */
    if (tentative->stand_in && tentative->gang && tolls->claimant.holds_room)
        return true;
    return outranks(tolls, tentative) && !would_be_reclaimed(tolls, tentative) &&
           !would_squander(tolls, tentative);
}

static bool by_priority(const struct tolls *tolls, const struct pod *other)
{
    return tolls->claimant.by_priority && outranks(tolls, other);
}

static bool by_reclaim(const struct tolls *tolls, const struct pod *other)
{
    return tolls->claimant.by_reclaim && crosses_queues(tolls, other);
}

/* Where it holds room, others' victims count too. Or a later hold there would void its own, and
 * then fall itself for want of that one's victims, over and over. */
bool tolls_await(const struct tolls *tolls, const struct pod *pod)
{
    if (!pod->terminating && !pod->doomed)
        return false;
    return tolls->force == FORCE_OUTWAIT || by_priority(tolls, pod) || by_reclaim(tolls, pod) ||
           text_equal(tolls->claimant.awaited_node, pod->node->name);
}

bool tolls_is_reclaim(const struct tolls *tolls, const struct pod *pod)
{
    return !by_priority(tolls, pod);
}

bool tolls_may_touch(const struct tolls *tolls, const struct pod *pod)
{
    if (pod->tentative || pod->terminating || pod->doomed || is_own(tolls, pod))
        return false;
    if (tolls->force == FORCE_OUTWAIT)
        return !pod->permanent;
    if (pod->shielded || (pod->gang && pod->gang->spec && pod->gang->spec->shielded) ||
        evictions_is_reprieved(tolls->evictions, pod))
        return false;
    if (by_priority(tolls, pod))
        return !pod->is_system || !in_real_gang(tolls->claimant.pod);
    return by_reclaim(tolls, pod) && !pod->is_system && !queue_of(pod)->spec->shielded;
}

static bool stays(const struct pod *pod, const void *context)
{
    (void)context;
    return pod_is_placed(pod) && !pod->doomed;
}

static struct stricken_gang *open_gang(struct tolls *tolls, const struct gang *gang)
{
    struct stricken_gang *stricken = map_get(&tolls->by_gang, gang->key);
    if (stricken)
        return stricken;
    stricken = arena_alloc(&tolls->arena, 1, sizeof *stricken);
    roster_init(&stricken->roster, gang, stays, NULL);
    LIST_FOR_EACH (link, &gang->members)
        stricken->staying += stays(gang_member(link), NULL);
    map_put(&tolls->by_gang, gang->key, stricken);
    return stricken;
}

struct prey tolls_prey(struct tolls *tolls, struct pod *pod)
{
    struct prey prey = {.pod = pod};
    if (tolls->force == FORCE_OUTWAIT)
        return prey;
    prey.coverage = budgets_covering(&tolls->budgets, pod);
    if (in_real_gang(pod)) {
        prey.gang = open_gang(tolls, pod->gang);
        struct post post = roster_post(&prey.gang->roster, pod);
        prey.role = post.role;
        prey.part = post.part;
    }
    return prey;
}

static void count_in_gang(const struct prey *prey, int64_t change)
{
    roster_count(&prey->gang->roster, (struct post){prey->role, prey->part}, change);
    prey->gang->staying += change;
}

/* Whether others must go with it. The rest of its part may in turn break the gang. */
static bool takes_others(const struct prey *prey)
{
    count_in_gang(prey, -1);
    bool does = roster_shortfall(&prey->gang->roster) || squad_is_short(prey->part);
    count_in_gang(prey, 1);
    return does;
}

static bool may_break(struct tolls *tolls, struct stricken_gang *stricken)
{
    const struct gang *gang = stricken->roster.gang;
    if (!stricken->checked) {
        stricken->checked = stricken->touchable = true;
        LIST_FOR_EACH (link, &gang->members)
            stricken->touchable &=
                !stays(gang_member(link), NULL) || tolls_may_touch(tolls, gang_member(link));
    }
    const struct tally *used = &gang->books[BOOK_USED];
    bool may = stricken->touchable && !tolls->claimant.spares_gangs;
    for (size_t i = 0; may && i < used->sums.count; i++)
        may = ceilings_keep_guarantee(gang->queue, queue_of(tolls->claimant.pod),
                                      used->sums.items[i]);
    return may;
}

static bool queue_can_spare(const struct tolls *tolls, const struct pod *pod)
{
    struct amount amount;
    if (!crosses_queues(tolls, pod))
        return true;
    if ((tolls_is_reclaim(tolls, pod) || would_be_reclaimed(tolls, pod)) &&
        shares_protect(tolls->rules, queue_of(pod), &pod->usage, queue_of(tolls->claimant.pod)))
        return false;
    for (size_t cursor = 0;
         queue_of(pod)->is_bounded && usage_next(&pod->usage, &cursor, &amount);) {
        if (!ceilings_keep_guarantee(queue_of(pod), queue_of(tolls->claimant.pod), amount))
            return false;
    }
    return true;
}

bool tolls_may_take(struct tolls *tolls, const struct prey *prey)
{
    if (tolls->force == FORCE_OUTWAIT || (prey->gang && prey->gang->broken))
        return true;
    return queue_can_spare(tolls, prey->pod) &&
           (!prey->gang || !takes_others(prey) || may_break(tolls, prey->gang));
}

static void set_doomed(struct tolls *tolls, const struct prey *prey, bool doomed)
{
    struct pod *pod = prey->pod;
    pod->doomed = doomed;
    if (tolls->force == FORCE_OUTWAIT)
        return;
    coverage_add(prey->coverage, doomed ? -1 : 1);
    if (prey->gang)
        count_in_gang(prey, doomed ? -1 : 1);
    for (struct queue *queue = queue_of(pod); queue; queue = queue->parent)
        tally_add_usage(&queue->doomed, &pod->usage, doomed ? 1 : -1);
}

/* Returns whether taking it would break its gang, and sets how many pods would go with it. */
static bool would_break(const struct prey *prey, int64_t *companions)
{
    struct stricken_gang *gang = prey->gang;
    bool part_was_whole = prey->part && !squad_is_short(prey->part);
    count_in_gang(prey, -1);
    bool breaks = roster_shortfall(&gang->roster) != NULL;
    *companions = part_was_whole && squad_is_short(prey->part) ? prey->part->placed : 0;
    if (breaks)
        *companions = gang->staying;
    count_in_gang(prey, 1);
    return breaks;
}

struct cost tolls_price(const struct tolls *tolls, const struct prey *prey, struct cost so_far)
{
    struct cost cost = so_far;
    int64_t companions = 0;
    cost.waits = true;
    cost.broken_budgets += coverage_is_spent(prey->coverage);
    if (prey->gang && prey->gang->broken)
        return cost;
    if (tolls->force != FORCE_OUTWAIT) {
        cost.highest_priority = max64(cost.highest_priority, prey->pod->priority);
        cost.priority_sum = add64(cost.priority_sum, prey->pod->priority);
        cost.ended_jobs += !prey->gang || would_break(prey, &companions);
    }
    cost.victims += 1 + companions;
    return cost;
}

struct cost tolls_take(struct tolls *tolls, const struct prey *prey, struct cost so_far)
{
    struct cost cost = tolls_price(tolls, prey, so_far);
    bool breaks = prey->gang && cost.ended_jobs > so_far.ended_jobs;
    set_doomed(tolls, prey, true);
    if (breaks)
        prey->gang->broken = true;
    VEC_PUSH(&tolls->taken, (struct taking){*prey, breaks});
    return cost;
}

void tolls_give_back(struct tolls *tolls, size_t keep)
{
    while (tolls->taken.count > keep) {
        const struct taking *last = &tolls->taken.items[--tolls->taken.count];
        set_doomed(tolls, &last->prey, false);
        if (last->broke_gang)
            last->prey.gang->broken = false;
    }
}

static void take_remnant(struct tolls *tolls, struct stricken_gang *gang, const struct squad *part)
{
    LIST_FOR_EACH (link, &gang->roster.gang->members) {
        if (!stays(gang_member(link), NULL))
            continue;
        struct prey member = tolls_prey(tolls, gang_member(link));
        if (!part || member.part == part)
            tolls_take(tolls, &member, NO_COST);
    }
}

/* The list grows on the way, so a part that breaks its gang is followed up too. */
void tolls_take_remnants(struct tolls *tolls, size_t from)
{
    for (size_t i = from; i < tolls->taken.count; i++) {
        struct prey prey = tolls->taken.items[i].prey;
        if (!prey.gang)
            continue;
        if (prey.gang->broken && prey.gang->staying)
            take_remnant(tolls, prey.gang, NULL);
        else if (squad_is_short(prey.part) && prey.part->placed)
            take_remnant(tolls, prey.gang, prey.part);
    }
}

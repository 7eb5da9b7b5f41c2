#include "sched/muster.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "sched/explain.h"
#include "sched/nearness.h"
#include "sched/node_fit.h"

/* Seating one part, as nearness_gather() calls it. */
struct part_job {
    struct muster *muster;
    const struct recruit *recruit; /* If its part is whole already, it is seated alone. */
};

static bool is_placed(const struct pod *pod, const void *context)
{
    (void)context;
    return pod_is_placed(pod);
}

static int by_size(const struct shape *a, const struct shape *b)
{
    struct usage usage_a = usage_at_least(a);
    struct usage usage_b = usage_at_least(b);
    const int orders[] = {
        compare64(a->card_count, b->card_count),
        compare64(usage_a.milli_cards, usage_b.milli_cards),
        compare64(usage_a.memory_mib, usage_b.memory_mib),
        compare64(resources_get(a->requests, RESOURCE_CPU),
                  resources_get(b->requests, RESOURCE_CPU)),
        compare64(resources_get(a->requests, RESOURCE_MEMORY),
                  resources_get(b->requests, RESOURCE_MEMORY)),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return 0;
}

/* Those that hold room keep it. Then the important, the large, and worker-2 before worker-10. */
static int compare_recruits(const struct recruit *a, const struct recruit *b, int size_sign)
{
    const struct pod *pod = a->waiter->pod;
    const struct pod *other = b->waiter->pod;
    int order = (other->nominated_node != NULL) - (pod->nominated_node != NULL);
    if (!order)
        order = compare64(other->own_priority, pod->own_priority);
    if (!order && pod->shape != other->shape)
        order = size_sign * by_size(pod->shape, other->shape);
    if (!order)
        order = strverscmp(pod->object.name, other->object.name);
    return order ? order : strcmp(pod->object.key, other->object.key);
}

static int largest_first(const void *a, const void *b)
{
    return compare_recruits(a, b, -1);
}

static int smallest_first(const void *a, const void *b)
{
    return compare_recruits(a, b, 1);
}

void muster_begin(struct muster *muster, const struct line *line)
{
    *muster = (struct muster){line_first(line)->pod->gang, GOAL_POD, .count = 1};
    roster_init(&muster->roster, muster->gang, is_placed, NULL);
    muster->has_started = muster->roster.all.placed > 0;
    muster->roster.all.least = max64(1, muster->roster.all.least);
    if (line->is_team) {
        muster->goal = line_first(line)->standing.is_spare ? GOAL_PART : GOAL_GANG;
        muster->count = line->waiters.links.count;
    }
    muster->recruits = mem_alloc(muster->count, sizeof *muster->recruits);
    for (size_t i = 0; i < muster->count; i++) {
        struct waiter *waiter = line_waiter(line, i);
        muster->recruits[i] = (struct recruit){waiter, roster_post(&muster->roster, waiter->pod)};
    }
    sort(muster->recruits, muster->count, sizeof *muster->recruits, largest_first);
}

void muster_end(struct muster *muster)
{
    roster_free(&muster->roster);
    free(muster->recruits);
    buf_free(&muster->why.message);
}

static const struct squad *shortfall(const struct muster *muster)
{
    const struct squad *part = muster->recruits[0].post.part;
    if (muster->goal == GOAL_GANG)
        return roster_shortfall(&muster->roster);
    return muster->goal == GOAL_PART && squad_is_short(part) ? part : NULL;
}

int64_t muster_missing(const struct muster *muster)
{
    const struct squad *squad = shortfall(muster);
    if (!squad)
        return 1;
    return muster->goal == GOAL_GANG ? roster_missing(&muster->roster)
                                     : squad->least - squad->placed;
}

static bool nodes_could_hold(const struct ledger *ledger, const struct shape *shape, int64_t pods)
{
    for (size_t slot = 0; pods > 0 && slot < ledger->nodes.count; slot++)
        pods -= node_most_pods(shape, ledger->nodes.items[slot]);
    return pods <= 0;
}

/* Recruits are sorted by size, so those of one shape mostly stand together. */
const struct shape *muster_find_misfit(const struct muster *muster, const struct ledger *ledger)
{
    int64_t dispensable = (int64_t)muster->count - muster_missing(muster);
    for (size_t first = 0, end = 0; first < muster->count; first = end) {
        const struct shape *shape = muster->recruits[first].waiter->pod->shape;
        while (end < muster->count && muster->recruits[end].waiter->pod->shape == shape)
            end++;
        if (!nodes_could_hold(ledger, shape, (int64_t)(end - first) - dispensable))
            return shape;
    }
    return NULL;
}

static void count_all(struct muster *muster, int64_t change)
{
    for (size_t i = 0; i < muster->count; i++)
        roster_count(&muster->roster, muster->recruits[i].post, change);
}

/* Returns the first such part, or NULL. */
static const struct squad *count_short_parts(struct muster *muster, int64_t change)
{
    const struct squad *first = NULL;
    for (size_t i = 0; i < muster->count; i++) {
        struct post post = muster->recruits[i].post;
        if (!squad_is_short(post.part))
            continue;
        first = first ? first : post.part;
        roster_count(&muster->roster, post, change);
    }
    return first;
}

/* With all recruits counted: a part that cannot start, if the goal is not met without such. */
static const struct squad *missed_part(struct muster *muster)
{
    const struct squad *part = count_short_parts(muster, -1);
    bool is_missed = shortfall(muster) != NULL;
    count_short_parts(muster, 1);
    return is_missed ? part : NULL;
}

static void describe_shortfall(const struct roster *roster, const struct squad *squad,
                               struct explanation *why)
{
    const char *gang = roster->gang->asked.spec_key;
    bool is_role = squad >= roster->roles && squad < roster->roles + roster->role_count;
    const struct gang_spec *spec = roster->gang->spec;
    const char *plural = squad->least == 1 ? "" : "s";
    explanation_add(why, "gang %s needs %" PRId64, gang, squad->least);
    if (squad == &roster->all)
        explanation_add(why, " pod%s", plural);
    else if (is_role || squad->rule)
        explanation_add(why, " pod%s of %s %s", plural, is_role ? "task" : "sub-group",
                        squad->name);
    else
        explanation_add(why, " whole sub-group%s of %s", plural, squad->name);
    explanation_add(why, ", and has %" PRId64, squad->placed);
    if (spec && spec->why_too_few)
        explanation_add(why, "; %s", spec->why_too_few);
    why->reason = WAIT_FOR_PEERS;
}

bool muster_has_enough(struct muster *muster, struct explanation *why)
{
    count_all(muster, 1);
    const struct squad *squad = shortfall(muster);
    if (!squad)
        squad = missed_part(muster);
    if (squad)
        describe_shortfall(&muster->roster, squad, why);
    count_all(muster, -1);
    return !squad;
}

static void undo_to(struct muster *muster, size_t seats_kept)
{
    struct plan *plan = muster->plan;
    for (size_t i = seats_kept; i < plan->seats.count; i++)
        roster_count(&muster->roster,
                     roster_post(&muster->roster, plan->seats.items[i].waiter->pod), -1);
    plan_undo(plan, seats_kept);
}

void muster_undo(struct muster *muster)
{
    undo_to(muster, 0);
}

static bool seat_one(struct muster *muster, const struct recruit *recruit, const bool *within)
{
    struct plan *plan = muster->plan;
    if (plan_seat(plan, recruit->waiter, within)) {
        roster_count(&muster->roster, recruit->post, 1);
        return true;
    }
    if (muster->explains && (!muster->why.message.length || plan->seats.count > muster->furthest)) {
        buf_free(&muster->why.message);
        muster->why =
            explain(&plan->sched->ledger, &plan->sched->tables, recruit->waiter->pod, within);
        muster->furthest = plan->seats.count;
    }
    return false;
}

/* Whether what one pod could not do, the other cannot either. */
static bool are_alike(const struct pod *a, const struct pod *b)
{
    return a && a->shape == b->shape && a->priority == b->priority && !a->claim_count &&
           !b->claim_count && !a->nominated_node && !b->nominated_node && !a->shape->terms.count;
}

static bool seat_part_within(void *context, const bool *within)
{
    const struct part_job *job = context;
    struct muster *muster = job->muster;
    const struct squad *part = job->recruit->post.part;
    if (muster->goal == GOAL_POD || !squad_is_short(part))
        return seat_one(muster, job->recruit, within);
    const struct pod *failed = NULL;
    for (size_t i = 0; i < muster->count && squad_is_short(part); i++) {
        const struct recruit *recruit = &muster->recruits[i];
        const struct pod *pod = recruit->waiter->pod;
        if (recruit->post.part == part && !pod->node && !are_alike(failed, pod) &&
            !seat_one(muster, recruit, within))
            failed = pod;
    }
    return !squad_is_short(part);
}

static void undo_part(void *context, size_t seats_kept)
{
    undo_to(((struct part_job *)context)->muster, seats_kept);
}

/* With no `part`, it is about the whole gang. */
static bool gather(struct muster *muster, const struct squad *part, struct gathering gathering)
{
    VEC(struct node *) anchors = {0};
    gathering.closeness = part ? &part->rule->closeness : &muster->gang->closeness;
    for (const struct link *link = muster->gang->members.first; gathering.closeness->wanted && link;
         link = link->next) {
        const struct pod *pod = gang_member(link);
        if (pod_is_placed(pod) && pod->node->spec &&
            (!part || roster_post(&muster->roster, pod).part == part))
            VEC_PUSH(&anchors, pod->node);
    }
    gathering.anchors = anchors.items;
    gathering.anchor_count = anchors.count;
    bool seated = nearness_gather(muster->plan, &gathering);
    VEC_FREE(&anchors);
    return seated;
}

static bool seat_with_part(struct muster *muster, const struct recruit *recruit, const bool *within)
{
    struct part_job job = {muster, recruit};
    if (!recruit->post.part)
        return seat_one(muster, recruit, within);
    return gather(muster, recruit->post.part,
                  (struct gathering){.within = within,
                                     .sample = recruit->waiter->pod,
                                     .seat = seat_part_within,
                                     .undo = undo_part,
                                     .context = &job});
}

static bool is_needed(const struct muster *muster, struct post post)
{
    return squad_is_short(post.role) ||
           (squad_is_short(post.part) && roster_lacks_parts(&muster->roster, post.part));
}

/* Returns whether it seated any. */
static bool seat_round(struct muster *muster, const bool *within, bool only_needed)
{
    size_t before = muster->plan->seats.count;
    const struct pod *failed = NULL;
    const struct squad *failed_part = NULL;
    for (size_t i = 0; i < muster->count && shortfall(muster); i++) {
        const struct recruit *recruit = &muster->recruits[i];
        const struct pod *pod = recruit->waiter->pod;
        const struct squad *part = recruit->post.part;
        if (pod->node || (part ? part == failed_part : are_alike(failed, pod)) ||
            (only_needed ? !is_needed(muster, recruit->post)
                         : !squad_is_short(&muster->roster.all)))
            continue;
        if (seat_with_part(muster, recruit, within))
            continue;
        failed = part ? failed : pod;
        failed_part = part;
    }
    return muster->plan->seats.count > before;
}

/* A pod that failed may fit once another, which it is drawn to, has been seated. */
static bool seat_all_within(void *context, const bool *within)
{
    struct muster *muster = context;
    if (muster->goal != GOAL_GANG)
        return seat_with_part(muster, &muster->recruits[0], within);
    bool has_affinity = false;
    for (size_t i = 0; i < muster->count; i++)
        has_affinity |= muster->recruits[i].waiter->pod->shape->terms.count > 0;
    bool progress;
    do {
        progress = seat_round(muster, within, true);
        progress |= seat_round(muster, within, false);
    } while (progress && has_affinity && shortfall(muster));
    return !shortfall(muster);
}

static void undo_all(void *context, size_t seats_kept)
{
    undo_to(context, seats_kept);
}

static bool seat_in_order(struct muster *muster)
{
    return gather(muster, NULL,
                  (struct gathering){.sample = muster->recruits[0].waiter->pod,
                                     .will_grow = (int64_t)muster->count > muster_missing(muster),
                                     .seat = seat_all_within,
                                     .undo = undo_all,
                                     .context = muster});
}

/* Large pods first pack best. But where some may stay behind, small ones may make up the number. */
bool muster_seat(struct muster *muster, struct plan *plan)
{
    muster->plan = plan;
    plan->is_for_many =
        muster->goal != GOAL_POD || muster->gang->closeness.wanted || muster->recruits[0].post.part;
    if (seat_in_order(muster))
        return true;
    const struct recruit *last = &muster->recruits[muster->count - 1];
    if ((int64_t)muster->count <= muster_missing(muster) ||
        last->waiter->pod->shape == muster->recruits[0].waiter->pod->shape)
        return false;
    sort(muster->recruits, muster->count, sizeof *muster->recruits, smallest_first);
    bool seated = seat_in_order(muster);
    sort(muster->recruits, muster->count, sizeof *muster->recruits, largest_first);
    return seated;
}

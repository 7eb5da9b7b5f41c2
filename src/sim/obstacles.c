#include "sim/obstacles.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "sched/node_fit.h"
#include "sched/place.h"
#include "sim/standing.h"

/* What one card lacks for one container. */
struct gap {
    const struct card *card;
    int64_t memory, percent;
    double size; /* As a part of what is asked. */
};

struct near_miss {
    struct node *node;
    struct miss miss;
    struct gap gap; /* Of the last card that it would need, if room on cards is what it lacks. */
};

static struct gap gap_of(const struct card_request *request, const struct node *node, size_t index)
{
    const struct card *card = &node->spec->cards[index];
    struct share wanted = card_request_share(request, card);
    struct share left = node_card_free(node, index);
    wanted.cores = max64(wanted.cores, card->capacity.cores > 0); /* None left keeps out all. */
    int64_t memory = max64(0, wanted.memory_mib - left.memory_mib);
    int64_t cores = max64(0, wanted.cores - left.cores);
    return (struct gap){card, memory, card_percent(card, cores),
                        (double)memory / (double)max64(1, wanted.memory_mib) +
                            (double)cores / (double)max64(1, wanted.cores)};
}

static int narrowest_first(const void *left, const void *right)
{
    const struct gap *a = left;
    const struct gap *b = right;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return compare64(a->card->index, b->card->index);
}

/* Among the cards that the pod would accept if they were empty and large enough. */
static struct gap find_gap(const struct near_miss *near, const struct shape *shape)
{
    static const struct card_request anything = {.count = 1};
    struct share nothing[NODE_CARDS_MAX] = {0};
    struct node emptied = *near->node;
    emptied.booked = emptied.held = nothing;
    card_set accepted;
    struct miss miss;
    card_candidates(shape, &anything, &emptied, &accepted, &miss);

    struct gap gaps[NODE_CARDS_MAX];
    size_t count = 0;
    for (; accepted; accepted &= accepted - 1)
        gaps[count++] = gap_of(near->miss.request, near->node, set_first(accepted));
    sort(gaps, count, sizeof *gaps, narrowest_first);
    size_t needed = (size_t)near->miss.request->count;
    return needed <= count && gaps[needed - 1].size > 0 ? gaps[needed - 1] : (struct gap){0};
}

/* How many of a trial's tests a node has passed, in the order in which they are made. */
static int progress_of(const struct near_miss *near, const struct shape *shape)
{
    enum cause cause = near->miss.cause;
    bool follows_cards = cause >= CAUSE_RESOURCE && cause <= CAUSE_ATTACH_LIMIT;
    if (shape->family && !node_stock(near->node->spec, shape->family))
        return -1;
    if (cause == CAUSE_TAINT)
        return CAUSE_NODE_AFFINITY + 1;
    if (near->gap.card)
        return CAUSE_CARD_CORES;
    return (int)cause + (follows_cards ? CAUSE_NONE : 0);
}

static bool is_nearer(const struct near_miss *a, const struct near_miss *b,
                      const struct shape *shape)
{
    int order = progress_of(a, shape) - progress_of(b, shape);
    if (order)
        return order > 0;
    return a->gap.card && b->gap.card ? a->gap.size < b->gap.size
                                      : a->miss.nearest > b->miss.nearest;
}

static void describe_gap(const struct gap *gap, struct buf *out)
{
    buf_printf(out, "lacks ");
    if (gap->memory)
        buf_printf(out, "%" PRId64 " %s%s", gap->memory, gap->card->family->memory_unit,
                   gap->percent ? " and " : "");
    if (gap->percent)
        buf_printf(out, "%" PRId64 "%% of cores", gap->percent);
    buf_printf(out, " on card %" PRId64, gap->card->index);
}

static const char *describe(const struct near_miss *near, struct arena *arena)
{
    struct buf phrase = {0};
    struct buf figures = {0};
    if (near->gap.card) {
        describe_gap(&near->gap, &phrase);
    } else {
        miss_describe_one(&near->miss, &phrase);
        miss_describe_nearest(&near->miss, near->node, &figures);
    }
    if (figures.length)
        buf_printf(&phrase, " (%s)", figures.bytes);
    const char *words = arena_printf(arena, "%s %s", near->node->name, buf_text(&phrase));
    buf_free(&phrase);
    buf_free(&figures);
    return words;
}

static void judge_nodes(struct trial *trial, struct arena *arena, struct answer *answer)
{
    const struct shape *shape = trial->attempt.pod->shape;
    struct near_miss best = {0};
    for (struct node **node = nodes_by_name(trial->attempt.ledger, arena); *node; node++) {
        struct near_miss near = {.node = *node};
        if (trial_fits(trial, *node, &near.miss))
            continue;
        if (near.miss.cause == CAUSE_CARD_MEMORY || near.miss.cause == CAUSE_CARD_CORES)
            near.gap = find_gap(&near, shape);
        if (!best.node || is_nearer(&near, &best, shape))
            best = near;
    }
    if (!best.node)
        return;
    answer->miss = describe(&best, arena);
    answer->nearest = survey_node(best.node, &(struct survey_filter){0}, arena);
}

/* Limits on the queue are the message's to tell; this is about nodes. */
static bool begin_trial(struct trial *trial, struct sched *sched, const struct pod *pod)
{
    bool is_admitted = trial_begin(trial, &sched->ledger, &sched->tables, pod, NULL);
    trial->heeds_ceilings = false;
    return is_admitted;
}

/* Holds room for the pod, or else fills in its nearest miss. */
static bool seat(struct rehearsal *rehearsal, struct pod *pod, struct answer *answer)
{
    struct trial trial;
    bool is_admitted = begin_trial(&trial, rehearsal->sched, pod);
    bool fits = is_admitted && place(&trial, NULL) == OUTCOME_FITS;
    if (fits)
        ledger_hold(&rehearsal->sched->ledger, pod, trial.placement.node, trial_grants(&trial));
    else if (is_admitted)
        judge_nodes(&trial, rehearsal->arena, answer);
    trial_end(&trial);
    return fits;
}

typedef VEC(struct pod *) pod_vec;

static pod_vec list_team(const struct rehearsal *rehearsal, struct pod *lead)
{
    pod_vec team = {0};
    VEC_PUSH(&team, lead);
    for (size_t i = 0; rehearsal->goal == GOAL_GANG_STARTS && i < rehearsal->parts.count; i++) {
        struct pod *pod = rehearsal_pod(rehearsal, rehearsal->parts.items[i]);
        if (pod && pod != lead && pod->gang == lead->gang && pod_awaits_node(pod) && !pod->node)
            VEC_PUSH(&team, pod);
    }
    return team;
}

static bool has_stand_in(const struct gang *gang)
{
    LIST_FOR_EACH (link, &gang->members) {
        if (gang_member(link)->stand_in)
            return true;
    }
    return false;
}

/* A gang's first pod may be a small one, such as a launcher, that tells nothing of the trouble. */
static void blame_later_pod(const struct rehearsal *rehearsal, const struct pod *pod, size_t seated,
                            struct answer *answer)
{
    answer->facts[TOPIC_REQUEST] = standing_request(rehearsal, pod);
    answer->miss =
        arena_printf(rehearsal->arena, "with %zu of its pods placed, %s", seated, answer->miss);
}

void obstacles_find_nearest(struct rehearsal *rehearsal, struct answer *answer)
{
    struct sched *sched = rehearsal->sched;
    struct pod *lead = rehearsal_pod(rehearsal, rehearsal->lead);
    if (!lead->gang || !lead->ours)
        return;
    if (rehearsal->goal == GOAL_GANG_STARTS && has_stand_in(lead->gang))
        pass_drop_stand_ins(&sched->pass, &sched->ledger);
    pod_vec team = list_team(rehearsal, lead);
    size_t seated = 0;
    while (seated < team.count && seat(rehearsal, team.items[seated], answer))
        seated++;
    if (seated == team.count)
        answer->facts[TOPIC_ROOM] =
            seated == 1
                ? arena_printf(rehearsal->arena, "%s has room for it", lead->node->name)
                : arena_printf(rehearsal->arena, "the nodes have room for its %zu pods", seated);
    else if (seated && answer->miss)
        blame_later_pod(rehearsal, team.items[seated], seated, answer);
    while (seated)
        ledger_cancel(&sched->ledger, team.items[--seated]);
    VEC_FREE(&team);
}

/* Some pods on a node that would have room without them. */
struct clearing {
    const struct node *node;
    struct pod **pods;
    size_t count;
};

static bool may_end(const struct pod *pod)
{
    return pod->node_name && !pod->permanent;
}

static int largest_first(const void *left, const void *right)
{
    const struct pod *a = *(const struct pod *const *)left;
    const struct pod *b = *(const struct pod *const *)right;
    int order = compare64(b->usage.milli_cards, a->usage.milli_cards);
    return order ? order : pod_compare_names(a, b);
}

static struct clearing list_movable(const struct node *node, struct arena *arena)
{
    struct clearing all = {node, arena_alloc(arena, node->pods.count, sizeof *all.pods), 0};
    LIST_FOR_EACH (link, &node->pods) {
        if (may_end(pod_on_node(link)))
            all.pods[all.count++] = pod_on_node(link);
    }
    sort(all.pods, all.count, sizeof *all.pods, largest_first);
    return all;
}

/* Lifts them all, and puts back each that leaves room, smallest first. False with no room. */
static bool clear_node(struct trial *trial, struct node *node, struct clearing *clearing,
                       struct arena *arena)
{
    struct miss miss;
    struct clearing all = list_movable(node, arena);
    *clearing = (struct clearing){node, arena_alloc(arena, all.count, sizeof *all.pods), 0};
    LIST_FOR_EACH (link, &node->pods)
        trial_lift(trial, pod_on_node(link), !pod_on_node(link)->permanent);
    trial->effort = FULL_EFFORT;
    bool fits = trial_fits(trial, node, &miss);
    for (size_t i = all.count; fits && i-- > 0;) {
        trial_lift(trial, all.pods[i], false);
        if (trial_fits(trial, node, &miss))
            continue;
        trial_lift(trial, all.pods[i], true);
        clearing->pods[clearing->count++] = all.pods[i];
    }
    trial_put_all_back(trial, node);
    return fits;
}

static int fewest_first(const void *left, const void *right)
{
    const struct clearing *a = left;
    const struct clearing *b = right;
    int order = compare64((int64_t)a->count, (int64_t)b->count);
    return order ? order : strcmp(a->node->name, b->node->name);
}

struct listing {
    struct strings keys;
    struct map listed;
    struct arena *arena;
};

static void list_once(struct listing *listing, struct pod *const *pods, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (map_get(&listing->listed, pods[i]->object.key))
            continue;
        map_put(&listing->listed, pods[i]->object.key, pods[i]);
        listing->keys.items[listing->keys.count++] =
            arena_strdup(listing->arena, pods[i]->object.key);
    }
}

static void list_in_the_way(struct listing *listing, struct sched *sched, const struct pod *lead)
{
    VEC(struct clearing) clearings = {0};
    struct trial trial;
    bool is_admitted = begin_trial(&trial, sched, lead);
    trial.quota = NO_QUOTA;
    for (struct node **node = nodes_by_name(&sched->ledger, listing->arena); is_admitted && *node;
         node++) {
        struct clearing clearing;
        if (clear_node(&trial, *node, &clearing, listing->arena))
            VEC_PUSH(&clearings, clearing);
    }
    trial_end(&trial);
    VEC_SORT(&clearings, fewest_first);
    for (size_t i = 0; i < clearings.count; i++)
        list_once(listing, clearings.items[i].pods, clearings.items[i].count);
    /* A gang, or those who are ahead in the queue, may need more. */
    for (size_t i = 0; i < clearings.count; i++) {
        struct clearing all = list_movable(clearings.items[i].node, listing->arena);
        list_once(listing, all.pods, all.count);
    }
    VEC_FREE(&clearings);
}

static void list_fellows(struct listing *listing, const struct ledger *ledger,
                         const struct pod *lead, bool by_queue)
{
    pod_vec fellows = {0};
    MAP_FOR_EACH (entry, &ledger->objects[KIND_POD]) {
        struct pod *pod = entry->value;
        bool shares_limit = by_queue ? queue_of(pod) == queue_of(lead)
                                     : text_equal(pod->object.ns, lead->object.ns) &&
                                           pod->shape->family == lead->shape->family;
        if (may_end(pod) && shares_limit)
            VEC_PUSH(&fellows, pod);
    }
    VEC_SORT(&fellows, largest_first);
    list_once(listing, fellows.items, fellows.count);
    VEC_FREE(&fellows);
}

struct strings obstacles_list_pods(struct rehearsal *rehearsal, bool is_over_limit)
{
    struct ledger *ledger = &rehearsal->sched->ledger;
    const struct pod *lead = rehearsal_pod(rehearsal, rehearsal->lead);
    struct listing listing = {.arena = rehearsal->arena};
    if (!lead->gang || !lead->ours)
        return listing.keys;
    listing.keys.items =
        arena_alloc(listing.arena, ledger->objects[KIND_POD].count, sizeof *listing.keys.items);
    const struct quota_books *quota = quota_books_of(&ledger->quotas, lead);
    if (is_over_limit && quota && quota->limits.count)
        list_fellows(&listing, ledger, lead, false);
    if (is_over_limit && queue_of(lead)->is_bounded)
        list_fellows(&listing, ledger, lead, true);
    list_in_the_way(&listing, rehearsal->sched, lead);
    map_free(&listing.listed);
    return listing.keys;
}

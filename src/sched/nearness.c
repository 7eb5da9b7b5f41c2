#include "sched/nearness.h"

#include <string.h>

#include "base/number.h"
#include "sched/holds.h"
#include "sched/score.h"

struct option {
    const struct domain *domain;
    int64_t order; /* Within its tier; lower first. */
};

struct options {
    struct option *items;
    size_t count;
};

static void fill_mask(bool *mask, size_t slots, const struct domain *domain, const bool *within)
{
    memset(mask, 0, slots * sizeof *mask);
    for (size_t i = 0; i < domain->slot_count; i++)
        mask[domain->slots[i]] = !within || within[domain->slots[i]];
}

static int nearest_first(const void *left, const void *right)
{
    const struct option *a = left;
    const struct option *b = right;
    int order = compare64(a->domain->tier, b->domain->tier);
    if (!order)
        order = compare64(a->order, b->order);
    return order ? order : strcmp(a->domain->name, b->domain->name);
}

static bool has_anchors(const struct gathering *gathering, const bool *mask)
{
    for (size_t i = 0; i < gathering->anchor_count; i++) {
        if (!mask[gathering->anchors[i]->slot])
            return false;
    }
    return true;
}

/* The tightest fit leaves the roomy domains to larger gangs, unless this one will need the room.
 * The one in which it holds room comes first. */
static struct options list_options(struct plan *plan, const struct gathering *gathering, bool *mask,
                                   struct arena *arena)
{
    struct sched *sched = plan->sched;
    struct effort effort = FULL_EFFORT;
    const struct attempt attempt = {&sched->ledger, &sched->tables, gathering->sample, arena,
                                    &effort};
    const int32_t *scores = place_scores(&attempt);
    const struct node *favourite =
        plan_favourite_node(plan, map_get(&sched->backlog.waiters, gathering->sample->object.key));
    struct domain_list domains = domains_within(
        &sched->domains, &sched->ledger, sched->options.tier_labels, gathering->closeness, arena);
    struct options options = {arena_alloc(arena, domains.count, sizeof *options.items), 0};
    for (size_t i = 0; i < domains.count; i++) {
        const struct domain *domain = domains.items[i];
        int64_t usable = 0;
        int64_t room = 0;
        fill_mask(mask, sched->ledger.nodes.count, domain, gathering->within);
        for (size_t j = 0; j < domain->slot_count; j++) {
            size_t slot = domain->slots[j];
            usable += mask[slot];
            if (mask[slot] && scores[slot] != NO_ENTRY)
                room = add64(room,
                             score_room(gathering->sample->shape, sched->ledger.nodes.items[slot]));
        }
        int64_t order = gathering->will_grow ? -room : room;
        if (usable && has_anchors(gathering, mask))
            options.items[options.count++] =
                (struct option){domain, favourite && mask[favourite->slot] ? INT64_MIN : order};
    }
    VEC_SORT(&options, nearest_first);
    return options;
}

static bool try_within(struct plan *plan, const struct gathering *gathering, const bool *mask)
{
    size_t before = plan->seats.count;
    bool seated = gathering->seat(gathering->context, mask);
    if (!seated)
        gathering->undo(gathering->context, before);
    return seated;
}

/* Takes the first that evicts nobody, or else the cheapest. */
static bool try_options(struct plan *plan, const struct gathering *gathering,
                        struct options options, bool *mask)
{
    size_t slots = plan->sched->ledger.nodes.count;
    size_t before = plan->seats.count;
    const struct domain *best = NULL;
    struct cost best_cost = ENDLESS_COST;
    for (size_t i = 0; i < options.count; i++) {
        fill_mask(mask, slots, options.items[i].domain, gathering->within);
        if (!try_within(plan, gathering, mask))
            continue;
        struct cost cost = plan_cost(plan, before);
        if (!cost.victims || plan->keeps_to_nodes)
            return true;
        gathering->undo(gathering->context, before);
        if (cost_compare(cost, best_cost) < 0) {
            best = options.items[i].domain;
            best_cost = cost;
        }
    }
    if (best)
        fill_mask(mask, slots, best, gathering->within);
    return best && try_within(plan, gathering, mask);
}

bool nearness_gather(struct plan *plan, const struct gathering *gathering)
{
    const struct closeness *closeness = gathering->closeness;
    /* Nobody is evicted, or waited for, for the sake of a wish. */
    if (closeness->required || (closeness->wanted && plan->tolls.force == FORCE_NONE)) {
        struct arena arena = {0};
        bool *mask = arena_alloc(&arena, plan->sched->ledger.nodes.count, sizeof *mask);
        bool seated =
            try_options(plan, gathering, list_options(plan, gathering, mask, &arena), mask);
        arena_free(&arena);
        if (seated || closeness->required)
            return seated;
    }
    return try_within(plan, gathering, gathering->within);
}

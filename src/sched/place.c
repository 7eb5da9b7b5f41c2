#include "sched/place.h"

#include <string.h>

#include "base/number.h"
#include "sched/admission.h"
#include "sched/node_fit.h"

static int best_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->score != b->score ? compare64(b->score, a->score)
                                : strcmp(a->node->name, b->node->name);
}

static void gather(struct placer *placer, const struct ledger *ledger, const int32_t *scores)
{
    placer->candidates.count = 0;
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        if (scores[slot] != NO_FIT)
            VEC_PUSH(&placer->candidates,
                     (struct candidate){ledger->nodes.items[slot], scores[slot]});
    }
}

static void move_best_to_front(struct candidate *candidates, size_t count)
{
    struct candidate *best = candidates;
    for (size_t i = 1; i < count; i++) {
        if (best_first(&candidates[i], best) < 0)
            best = &candidates[i];
    }
    struct candidate displaced = candidates[0];
    candidates[0] = *best;
    *best = displaced;
}

/* Rankings know nothing of quotas, so the best candidate can still fail. It rarely does. */
static bool confirm_best(struct placer *placer, const struct shape *shape, struct share quota,
                         struct placement *placement)
{
    struct candidate *candidates = placer->candidates.items;
    size_t count = placer->candidates.count;
    struct effort effort = FULL_EFFORT;
    struct miss miss;
    move_best_to_front(candidates, count);
    for (size_t i = 0; i < count; i++) {
        if (i == 1)
            sort(candidates + 1, count - 1, sizeof *candidates, best_first);
        placement->node = candidates[i].node;
        if (node_fits(shape, placement->node, quota, &effort, &placement->choice, &miss))
            return true;
    }
    return false;
}

enum outcome place(struct placer *placer, const struct ledger *ledger, const struct pod *pod,
                   struct placement *placement)
{
    if (!admit(ledger, pod, NULL))
        return OUTCOME_REFUSED;
    struct effort effort = FULL_EFFORT;
    gather(placer, ledger, rankings_get(&placer->rankings, ledger, pod->shape, &effort));
    if (!placer->candidates.count)
        return OUTCOME_NO_NODE;
    struct share quota = quota_room(map_get(&ledger->quotas, pod->object.ns));
    return confirm_best(placer, pod->shape, quota, placement) ? OUTCOME_PLACED : OUTCOME_REFUSED;
}

void placer_free(struct placer *placer)
{
    rankings_free(&placer->rankings);
    VEC_FREE(&placer->candidates);
}

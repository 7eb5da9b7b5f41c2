#include "sched/place.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "sched/node_fit.h"
#include "sched/ranking.h"

struct scoring {
    const struct attempt *attempt;
    struct appetite appetite;
};

static int32_t score_if_fitting(const void *context, const struct node *node)
{
    const struct scoring *scoring = context;
    const struct attempt *attempt = scoring->attempt;
    return node_could_fit(attempt->pod->shape, node, attempt->effort)
               ? score_node(&scoring->appetite, sketchbook_get(&attempt->tables->sketchbook, node))
               : NO_ENTRY;
}

const int32_t *place_scores(const struct attempt *attempt)
{
    const struct shape *shape = attempt->pod->shape;
    struct sketchbook *sketchbook = &attempt->tables->sketchbook;
    sketchbook_update(sketchbook, attempt->ledger);
    const struct scoring scoring = {attempt, appetite_of(shape, &sketchbook->forecast)};
    const char *key = arena_printf(attempt->arena, "score %" PRIu64, shape->serial);
    return tables_get(
        attempt->tables, attempt->ledger,
        (struct table_spec){key, score_if_fitting, &scoring, .edition = sketchbook->edition});
}

/* Returns whether any node suits the shape, be it refused by the rules about other pods. */
static bool gather(struct trial *trial, struct candidates *candidates)
{
    const struct ledger *ledger = trial->attempt.ledger;
    const int32_t *scores = place_scores(&trial->attempt);
    bool any_suits = false;
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        struct node *node = ledger->nodes.items[slot];
        struct miss miss;
        if (scores[slot] == NO_ENTRY)
            continue;
        any_suits = true;
        if (trial_may_use(trial, slot) &&
            (!trial->peers.count || peer_rules_allow(&trial->peers, node, &miss)))
            candidates->items[candidates->count++] = (struct candidate){node, scores[slot]};
    }
    return any_suits;
}

static int best_first(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    return a->score != b->score ? compare64(b->score, a->score)
                                : strcmp(a->node->name, b->node->name);
}

static void move_best_to_front(struct candidates candidates)
{
    struct candidate *best = candidates.items;
    for (size_t i = 1; i < candidates.count; i++) {
        if (best_first(&candidates.items[i], best) < 0)
            best = &candidates.items[i];
    }
    struct candidate displaced = candidates.items[0];
    candidates.items[0] = *best;
    *best = displaced;
}

/* Quotas and volumes are costly to test and rarely decide, so they are tested last, best first. */
static bool confirm_best(struct trial *trial, struct candidates candidates)
{
    struct miss miss;
    move_best_to_front(candidates);
    for (size_t i = 0; i < candidates.count; i++) {
        if (i == 1)
            sort(candidates.items + 1, candidates.count - 1, sizeof *candidates.items, best_first);
        if (trial_fits(trial, candidates.items[i].node, &miss))
            return true;
    }
    return false;
}

static void put_last(struct candidates candidates, const struct shape *shape, const char *shunned)
{
    for (size_t i = 0; i < candidates.count; i++) {
        struct candidate *candidate = &candidates.items[i];
        if (text_equal(candidate->node->name, shunned))
            candidate->score -= 2 * SCORE_BEYOND_ALL;
        else if (node_stalls(candidate->node, shape))
            candidate->score -= SCORE_BEYOND_ALL;
    }
}

static bool is_barred_everywhere(const struct trial *trial)
{
    return claims_find_taken(&trial->attempt, trial->claims) ||
           !trial_may_pass_ceilings(trial, NULL);
}

enum outcome place_plainly(struct trial *trial, const char *shunned)
{
    const struct attempt *attempt = &trial->attempt;
    if (is_barred_everywhere(trial))
        return OUTCOME_REFUSED;
    struct candidates candidates = {
        .items = mem_resize(NULL, attempt->ledger->nodes.count, sizeof *candidates.items)};
    enum outcome outcome = gather(trial, &candidates) ? OUTCOME_REFUSED : OUTCOME_NO_NODE;
    if (candidates.count) {
        preferences_apply(attempt, trial->peers.others_terms, candidates);
        if (shunned || attempt->ledger->stalled_nodes)
            put_last(candidates, attempt->pod->shape, shunned);
        outcome = confirm_best(trial, candidates) ? OUTCOME_FITS : OUTCOME_REFUSED;
    }
    free(candidates.items);
    return outcome;
}

/* The other rules only refuse nodes or put them last, so the ranking's best wins if it escapes. */
enum outcome place(struct trial *trial, const char *shunned)
{
    const struct shape *shape = trial->attempt.pod->shape;
    if (preferences_matter(shape, trial->peers.others_terms))
        return place_plainly(trial, shunned);
    if (is_barred_everywhere(trial))
        return OUTCOME_REFUSED;
    struct node *best = ranking_best(&trial->attempt);
    struct miss miss;
    if (!best)
        return OUTCOME_NO_NODE;
    if (!text_equal(best->name, shunned) && !node_stalls(best, shape) &&
        trial_fits(trial, best, &miss))
        return OUTCOME_FITS;
    return place_plainly(trial, shunned);
}

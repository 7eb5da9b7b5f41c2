#include "sched/preferences.h"

#include <inttypes.h>

#include "base/number.h"
#include "sched/score.h"

#define WORST INT64_MIN

/* One rule's opinion of each candidate, on a scale of its own. */
struct opinions {
    const struct attempt *attempt;
    struct candidates candidates;
    int64_t *values; /* NULL while it has none. */
};

static int64_t *values_of(struct opinions *opinions)
{
    if (!opinions->values)
        opinions->values = arena_alloc(opinions->attempt->arena, opinions->candidates.count,
                                       sizeof *opinions->values);
    return opinions->values;
}

/* The rule's favourite gains its whole weight, and the one that it likes least gains nothing. */
static void cast(struct opinions *opinions)
{
    const int64_t *values = opinions->values;
    int64_t least = INT64_MAX;
    int64_t most = WORST;
    for (size_t i = 0; values && i < opinions->candidates.count; i++) {
        least = values[i] == WORST ? least : min64(least, values[i]);
        most = max64(most, values[i]);
    }
    for (size_t i = 0; values && i < opinions->candidates.count; i++) {
        if (values[i] != WORST)
            opinions->candidates.items[i].score +=
                most == least ? PREFERENCE_WEIGHT
                              : PREFERENCE_WEIGHT * (values[i] - least) / (most - least);
    }
    opinions->values = NULL;
}

static int32_t preferred_weight(const void *context, const struct node *node)
{
    const struct node_preferences *preferences = context;
    int32_t sum = 0;
    for (size_t i = 0; i < preferences->count; i++) {
        if (node_term_matches(&preferences->items[i].term, node->name, node->spec->labels))
            sum += (int32_t)preferences->items[i].weight;
    }
    return sum;
}

static void weigh_node_affinity(struct opinions *opinions)
{
    const struct attempt *attempt = opinions->attempt;
    const struct shape *shape = attempt->pod->shape;
    if (!shape->node_preferences.count)
        return;
    const struct table_spec spec = {arena_printf(attempt->arena, "prefer %" PRIu64, shape->serial),
                                    preferred_weight, &shape->node_preferences,
                                    .ignores_pods = true};
    const int32_t *weights = tables_get(attempt->tables, attempt->ledger, spec);
    for (size_t i = 0; i < opinions->candidates.count; i++)
        values_of(opinions)[i] = weights[opinions->candidates.items[i].node->slot];
}

static void weigh_term(struct opinions *opinions, const struct pod_term *term,
                       struct pod_filter filter)
{
    struct census census = census_take(opinions->attempt, filter, term->topology_key, NULL);
    for (size_t i = 0; census.total && i < opinions->candidates.count; i++)
        values_of(opinions)[i] +=
            term->weight * max64(0, census_at(&census, opinions->candidates.items[i].node));
}

/* The wishes of pods that are already placed count too, and so does their required affinity. */
static void weigh_pod_affinity(struct opinions *opinions, struct term_list others_terms)
{
    struct pod_terms own = opinions->attempt->pod->shape->terms;
    for (const struct pod_term *term = own.items; term < own.items + own.count; term++) {
        if (term->kind == TERM_PREFERS)
            weigh_term(opinions, term, filter_of_query(opinions->attempt, &term->query));
    }
    for (size_t i = 0; i < others_terms.count; i++) {
        const struct pod_term *term = others_terms.items[i];
        if (term->kind != TERM_REPELS)
            weigh_term(opinions, term, (struct pod_filter){.term_key = term->key});
    }
}

static void weigh_spread(struct opinions *opinions, const struct spread *spread)
{
    struct census census = census_for_spread(opinions->attempt, spread, false);
    int64_t *values = values_of(opinions);
    for (size_t i = 0; i < opinions->candidates.count; i++) {
        int32_t count = census_at(&census, opinions->candidates.items[i].node);
        values[i] = count == NO_ENTRY ? WORST : add64(values[i], -count);
    }
}

bool preferences_matter(const struct shape *shape, struct term_list others_terms)
{
    bool matter = shape->node_preferences.count > 0;
    for (size_t i = 0; i < shape->terms.count; i++)
        matter |= shape->terms.items[i].kind == TERM_PREFERS;
    for (size_t i = 0; i < others_terms.count; i++)
        matter |= others_terms.items[i]->kind != TERM_REPELS;
    for (size_t i = 0; i < shape->spreads.count; i++)
        matter |= !shape->spreads.items[i].required;
    return matter;
}

void preferences_apply(const struct attempt *attempt, struct term_list others_terms,
                       struct candidates candidates)
{
    struct opinions opinions = {attempt, .candidates = candidates};
    struct spreads spreads = attempt->pod->shape->spreads;
    weigh_node_affinity(&opinions);
    cast(&opinions);
    weigh_pod_affinity(&opinions, others_terms);
    cast(&opinions);
    for (size_t i = 0; i < spreads.count; i++) {
        if (!spreads.items[i].required)
            weigh_spread(&opinions, &spreads.items[i]);
    }
    cast(&opinions);
}

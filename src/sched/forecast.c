#include "sched/forecast.h"

#include <string.h>

#include "base/number.h"
#include "sched/node_fit.h"

#define SAMPLES_MAX 512
#define DRIFT_DIVISOR 2   /* A forecast is stale once the pods differ by this part of them. */
#define REVIEW_DIVISOR 16 /* Drift is measured whenever this part has come or gone. */

static int64_t cards_wanted(const struct sample *sample)
{
    return (int64_t)sample->pods * min64(sample->shape->card_count, POD_GRANTS_MAX);
}

static int most_wanted_first(const void *left, const void *right)
{
    const struct sample *a = left;
    const struct sample *b = right;
    int order = compare64(cards_wanted(b), cards_wanted(a));
    return order ? order : strcmp(a->shape->key, b->shape->key);
}

static void drop_samples(struct forecast *forecast)
{
    for (size_t i = 0; i < forecast->samples.count; i++)
        shape_release(forecast->samples.items[i].shape);
    VEC_FREE(&forecast->samples);
    pools_free(&forecast->pools);
}

static bool kind_suits(const struct node_kind *kind, const struct shape *shape)
{
    return kind->card.family == shape->family && node_hardware_suits(shape, kind->sample->spec);
}

static bool some_kind_suits(const struct lineup *lineup, const struct shape *shape)
{
    for (size_t i = 0; i < lineup->kinds.count; i++) {
        if (kind_suits(&lineup->kinds.items[i], shape))
            return true;
    }
    return false;
}

/* Fills in, for each kind, the part of its cards that the sample's pods would take if they spread
 * evenly over all that suit them. Returns how many cards that is in all. */
static double spread_evenly(struct forecast *forecast, const struct sample *sample, double *loads)
{
    const struct lineup *lineup = &forecast->lineup;
    int64_t chosen[NODE_KINDS_MAX];
    pools_count_cards(&forecast->pools, lineup, sample->shape, chosen);
    double places = 0;
    double cards = 0;
    for (size_t i = 0; i < lineup->kinds.count; i++) {
        const struct node_kind *kind = &lineup->kinds.items[i];
        loads[i] = 0;
        if (!chosen[i] || !kind_suits(kind, sample->shape))
            continue;
        loads[i] = (double)chosen[i] / (double)kind->cards;
        places +=
            (double)chosen[i] * WHOLE_PERCENT / (double)kind_percent_asked(kind, sample->shape);
        cards += (double)chosen[i];
    }
    double load = places > 0 ? (double)sample->pods / places : 0;
    for (size_t i = 0; i < lineup->kinds.count; i++)
        loads[i] *= load;
    return load * cards;
}

/* Shapes that no node suits take no place, however much they ask for. Fills in a row of `loads` for
 * each sample, and returns the cards that all of them want. */
static double take_samples(struct forecast *forecast, const struct ledger *ledger, double *loads)
{
    VEC(struct sample) candidates = {0};
    drop_samples(forecast);
    MAP_FOR_EACH (entry, &ledger->shapes) {
        struct shape *shape = entry->value;
        if (shape->card_pods && !shape->refusal && some_kind_suits(&forecast->lineup, shape))
            VEC_PUSH(&candidates, (struct sample){shape, shape->card_pods});
    }
    VEC_SORT(&candidates, most_wanted_first);
    double all_cards = 0;
    for (size_t i = 0; i < candidates.count && forecast->samples.count < SAMPLES_MAX; i++) {
        const struct sample *sample = &candidates.items[i];
        double *row = &loads[forecast->samples.count * forecast->lineup.kinds.count];
        double cards = spread_evenly(forecast, sample, row);
        if (cards > 0)
            VEC_PUSH(&forecast->samples, (struct sample){shape_hold(sample->shape), sample->pods});
        all_cards += cards;
    }
    VEC_FREE(&candidates);
    forecast->card_pods = ledger->card_pods;
    return all_cards;
}

static void make_prospects(struct forecast *forecast, const struct ledger *ledger)
{
    const struct lineup *lineup = &forecast->lineup;
    size_t kinds = lineup->kinds.count;
    double *loads = mem_alloc(SAMPLES_MAX * kinds, sizeof *loads);
    double cards_wanted = take_samples(forecast, ledger, loads);
    size_t samples = forecast->samples.count;

    free(forecast->prospects);
    forecast->prospects = mem_alloc(kinds, sizeof *forecast->prospects);
    for (size_t kind = 0; kind < kinds; kind++) {
        struct demand demands[SAMPLES_MAX];
        size_t count = 0;
        for (size_t i = 0; i < samples; i++) {
            double load = loads[i * kinds + kind];
            if (load > 0)
                demands[count++] = (struct demand){forecast->samples.items[i].shape,
                                                   load * (double)lineup->cards / cards_wanted};
        }
        prospect_make(&forecast->prospects[kind], lineup, &lineup->kinds.items[kind], demands,
                      count);
    }
    free(loads);
}

static size_t distance(size_t a, size_t b)
{
    return a > b ? a - b : b - a;
}

/* How many pods would have to come or go to restore the mix. Other shapes count as one. */
static size_t drift(const struct forecast *forecast, const struct ledger *ledger)
{
    size_t others_then = forecast->card_pods;
    size_t others_now = ledger->card_pods;
    size_t pods = 0;
    for (size_t i = 0; i < forecast->samples.count; i++) {
        const struct sample *sample = &forecast->samples.items[i];
        pods += distance(sample->pods, sample->shape->card_pods);
        others_then -= sample->pods;
        others_now -= sample->shape->card_pods;
    }
    return pods + distance(others_then, others_now);
}

void forecast_update(struct forecast *forecast, const struct ledger *ledger)
{
    bool nodes_differ = lineup_update(&forecast->lineup, ledger) ||
                        pools_are_stale(&forecast->pools, ledger, forecast->as_of);
    forecast->as_of = ledger->clock;
    if (!nodes_differ && ledger->card_pod_turnover < forecast->review_at)
        return;
    if (nodes_differ || drift(forecast, ledger) > forecast->card_pods / DRIFT_DIVISOR) {
        make_prospects(forecast, ledger);
        forecast->edition++;
    }
    forecast->review_at = ledger->card_pod_turnover + 1 + forecast->card_pods / REVIEW_DIVISOR;
}

void forecast_free(struct forecast *forecast)
{
    drop_samples(forecast);
    lineup_free(&forecast->lineup);
    free(forecast->prospects);
    *forecast = (struct forecast){0};
}

const struct prospect *forecast_for(const struct forecast *forecast, const struct node *node)
{
    const struct lineup *lineup = &forecast->lineup;
    uint32_t kind = lineup_has(lineup, node) ? lineup->berths[node->slot].kind : NO_KIND;
    return kind == NO_KIND ? NULL : &forecast->prospects[kind];
}

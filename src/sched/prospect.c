#include "sched/prospect.h"

#include <math.h>

#include "base/number.h"

/* A slice is e times less likely to get a hole for each eighth of a card that it would waste. */
#define FIT_SHARPNESS 8.0
/* The weight of a hole's staying as it is, beside the slices' weights, which add up to 1. */
#define STAYING_WEIGHT 0.025
/* A shortage's table ends at this many times what pods ask for on average. */
#define RATIO_RANGE 4.0

static double cards_asked(const struct prospect *prospect, const struct shape *shape)
{
    return (double)kind_percent_asked(&prospect->kind, shape) / WHOLE_PERCENT;
}

/* Fills in which part of all slices has each size in percent. */
static void count_slices(const struct prospect *prospect, const struct demand *demands,
                         size_t demand_count, double *frequency)
{
    double total = 0;
    for (const struct demand *demand = demands; demand < demands + demand_count; demand++) {
        const struct shape *shape = demand->shape;
        double pods = demand->pressure / cards_asked(prospect, shape);
        for (size_t i = 0; i < shape->cards.count; i++) {
            const struct card_request *request = &shape->cards.items[i];
            double slices = request_lasts(shape, request) ? pods * (double)request->count : 0;
            frequency[kind_percent_taken(&prospect->kind, request)] += slices;
            total += slices;
        }
    }
    for (int size = 1; total > 0 && size <= WHOLE_PERCENT; size++)
        frequency[size] /= total;
}

/* A hole stays as it is, or takes a slice and ends as the smaller hole that is left. */
static void predict_waste(struct prospect *prospect, const double *frequency)
{
    double *waste = prospect->final_waste;
    double appeal[WHOLE_PERCENT + 1] = {1}; /* Of leaving a hole of each size. */
    for (int hole = 1; hole <= WHOLE_PERCENT; hole++) {
        double all_of_it = (double)hole / WHOLE_PERCENT;
        double weights = STAYING_WEIGHT * exp(-FIT_SHARPNESS * all_of_it);
        double sum = weights * all_of_it;
        for (int size = 1; size <= hole; size++) {
            double weight = frequency[size] * appeal[hole - size];
            weights += weight;
            sum += weight * waste[hole - size];
        }
        waste[hole] = sum / weights;
        appeal[hole] = exp(-FIT_SHARPNESS * waste[hole]);
    }
}

/* Pods that want twice the CPU for each card that a node has left can use half of its cards. */
static void predict_shortage(const struct prospect *prospect, const struct demand *demands,
                             size_t demand_count, const char *resource, int64_t unit,
                             struct shortage *shortage)
{
    double *ratios = mem_alloc(demand_count, sizeof *ratios);
    double mean = 0;
    for (size_t i = 0; i < demand_count; i++) {
        int64_t amount = resources_get(demands[i].shape->requests, resource) / unit;
        ratios[i] = (double)amount / cards_asked(prospect, demands[i].shape);
        mean += ratios[i] * demands[i].pressure / prospect->pressure;
    }
    shortage->steps_per_unit = mean > 0 ? RATIO_STEPS / (RATIO_RANGE * mean) : 0;
    for (size_t i = 0; i < demand_count; i++) {
        double enough = ratios[i] * shortage->steps_per_unit;
        for (int step = 0; step < RATIO_STEPS && step < enough; step++)
            shortage->stranded[step] +=
                (1 - step / enough) * demands[i].pressure / prospect->pressure;
    }
    free(ratios);
}

static double rarity_of(const struct lineup *lineup, const struct node_kind *kind)
{
    int64_t smaller = 0;
    for (size_t i = 0; i < lineup->kinds.count; i++) {
        const struct node_kind *other = &lineup->kinds.items[i];
        if (other->cards_each < kind->cards_each || other->cpu_milli < kind->cpu_milli ||
            other->memory_mib < kind->memory_mib)
            smaller += other->cards;
    }
    return (double)smaller / (double)lineup->cards;
}

void prospect_make(struct prospect *prospect, const struct lineup *lineup,
                   const struct node_kind *kind, const struct demand *demands, size_t demand_count)
{
    *prospect = (struct prospect){*kind, .rarity = rarity_of(lineup, kind)};
    for (size_t i = 0; i < demand_count; i++)
        prospect->pressure += demands[i].pressure;
    /* With nothing to go by, expect whole cards. */
    double frequency[WHOLE_PERCENT + 1] = {[WHOLE_PERCENT] = demand_count ? 0 : 1};
    count_slices(prospect, demands, demand_count, frequency);
    predict_waste(prospect, frequency);
    predict_shortage(prospect, demands, demand_count, RESOURCE_CPU, 1, &prospect->cpu);
    predict_shortage(prospect, demands, demand_count, RESOURCE_MEMORY, MIB, &prospect->memory);
}

#include "view/replay_report.h"

#include "base/number.h"
#include "base/vec.h"
#include "model/card.h"

double replay_percent(const struct replay_report *report, double milli)
{
    return report->capacity ? milli * WHOLE_PERCENT / (double)report->capacity : 0;
}

bool replay_allocated_at(const struct replay_report *report, int demand_percent, double *percent)
{
    struct curve_point point = report->curve[demand_percent];
    *percent =
        point.arrivals ? replay_percent(report, point.allocated_sum / (double)point.arrivals) : 0;
    return point.arrivals > 0;
}

static int shortest_first(const void *a, const void *b)
{
    return compare64(*(const int64_t *)a, *(const int64_t *)b);
}

/* By nearest rank. */
static int64_t percentile(const int64_t *sorted, size_t count, size_t percent)
{
    return sorted[(count * percent - 1) / WHOLE_PERCENT];
}

struct waits replay_waits(const struct replay_report *report)
{
    VEC(int64_t) all = {0};
    struct waits waits = {0};
    for (const struct replayed_pod *pod = report->pods; pod < report->pods + report->pod_count;
         pod++) {
        if (pod->arrival == NOT_OFFERED)
            continue;
        VEC_PUSH(&all, pod->waited_s);
        waits.count += pod->waited_s > 0;
        waits.mean_s += (double)pod->waited_s;
    }
    if (all.count) {
        VEC_SORT(&all, shortest_first);
        waits.mean_s /= (double)all.count;
        waits.median_s = percentile(all.items, all.count, 50);
        waits.p99_s = percentile(all.items, all.count, 99);
        waits.longest_s = all.items[all.count - 1];
    }
    VEC_FREE(&all);
    return waits;
}

#include "limiter/pace.h"

#include "limiter/settings.h"
#include "limiter/units.h"

/* Idle time that can be saved up. It makes up for sleeps that last too long. */
#define SAVINGS_MAX_NS (100 * MILLISECOND_NS)
/* A kernel that ran for an hour must not be followed by hours of silence. */
#define DEBT_MAX_NS (30 * SECOND_NS)
/* Estimates come in lumps, which may be spread over this much of the past. */
#define ESTIMATE_SPREAD_NS SECOND_NS

struct pace pace_inherit(const struct pace *pace, int64_t now_ns)
{
    return (struct pace){.paid_ns = pace->paid_ns <= now_ns + DEBT_MAX_NS ? pace->paid_ns : 0};
}

int64_t pace_count(struct pace *pace, struct interval busy)
{
    int64_t new_ns = busy.end_ns - busy.start_ns;
    struct interval merged = busy, *oldest = pace->counted;
    for (struct interval *each = pace->counted; each < pace->counted + PACE_INTERVALS; each++) {
        int64_t shared_ns =
            ns_min(busy.end_ns, each->end_ns) - ns_max(busy.start_ns, each->start_ns);
        if (shared_ns >= 0) {
            new_ns -= shared_ns;
            merged.start_ns = ns_min(merged.start_ns, each->start_ns);
            merged.end_ns = ns_max(merged.end_ns, each->end_ns);
            *each = (struct interval){0};
        }
        if (each->end_ns < oldest->end_ns)
            oldest = each;
    }
    *oldest = merged;
    return ns_max(new_ns, 0);
}

int64_t pace_count_estimate(struct pace *pace, int64_t busy_ns, int64_t now_ns)
{
    int64_t from_ns = ns_max(pace->estimated_ns, now_ns - ESTIMATE_SPREAD_NS);
    int64_t counted_ns = ns_max(ns_min(busy_ns, now_ns - from_ns), 0);
    pace->estimated_ns = from_ns + counted_ns;
    return counted_ns;
}

void pace_charge(struct pace *pace, int64_t start_ns, int64_t busy_ns, unsigned percent,
                 int64_t now_ns)
{
    int64_t from_ns = ns_max(pace->paid_ns, start_ns - SAVINGS_MAX_NS);
    pace->paid_ns = ns_min(from_ns + busy_ns * WHOLE_CARD_PERCENT / percent, now_ns + DEBT_MAX_NS);
}

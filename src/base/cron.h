/* Schedules as Kubernetes' CronJobs have them: five fields, a word such as @daily,
 * or @every 90m. */
#pragma once

#include <stdint.h>

#include "base/err.h"

enum cron_field {
    CRON_MINUTE,
    CRON_HOUR,
    CRON_DAY,
    CRON_MONTH,
    CRON_WEEKDAY,
    CRON_FIELD_COUNT,
};

struct cron {
    uint64_t allowed[CRON_FIELD_COUNT]; /* Bit i for the value i. */
    bool either_day;                    /* Both kinds of day are restricted, and one is enough. */
    int64_t every_ms;                   /* If this is not 0, the rest does not apply. */
};

/* The error reads as the rest of a sentence about the text. */
bool cron_parse(const char *text, struct cron *cron, struct err *err);

/* How far a zone's clocks are ahead of UTC at some time. */
typedef int64_t zone_offset(const char *zone, int64_t unix_ms);

struct cron_clock {
    const char *zone; /* NULL for UTC. */
    zone_offset *offset_ms;
};

/* The latest time after `after_ms` and up to `now_ms`, or 0; and the first after that, or 0 if
 * there is none for years. An @every counts from `after_ms`. */
int64_t cron_latest(const struct cron *cron, struct cron_clock clock, int64_t after_ms,
                    int64_t now_ms);
int64_t cron_next(const struct cron *cron, struct cron_clock clock, int64_t after_ms,
                  int64_t now_ms);

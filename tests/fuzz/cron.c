/* A schedule fires just when a walk through every minute says that it should. */
#include "base/cron.h"

#include <time.h>

#include "base/number.h"
#include "base/text.h"
#include "base/zone.h"
#include "fuzz.h"

#define WALK_MS (26 * HOUR_MS)

/* Days before changes of the clock: by an hour, by half of one, and at midnight. */
static const struct {
    const char *zone;
    int64_t unix_s;
} days[] = {
    {NULL, 1835351940},                  /* 28 February 2028 */
    {"Europe/Berlin", 1774699200},       /* 28 March 2026 */
    {"Europe/Berlin", 1792843200},       /* 24 October 2026 */
    {"Australia/Lord_Howe", 1775260800}, /* 4 April 2026 */
    {"America/Santiago", 1788609600},    /* 5 September 2026 */
    {"Asia/Kathmandu", 1798675200},      /* 31 December 2026 */
};

static bool has(const struct cron *cron, enum cron_field field, int value)
{
    return cron->allowed[field] & UINT64_C(1) << value;
}

static bool fires_at(const struct cron *cron, const char *zone, int64_t at_ms)
{
    time_t seconds = (at_ms + (zone ? zone_offset_ms(zone, at_ms) : 0)) / SECOND_MS;
    struct tm local;
    gmtime_r(&seconds, &local);
    int days_met = has(cron, CRON_DAY, local.tm_mday) + has(cron, CRON_WEEKDAY, local.tm_wday);
    return !local.tm_sec && has(cron, CRON_MINUTE, local.tm_min) &&
           has(cron, CRON_HOUR, local.tm_hour) && has(cron, CRON_MONTH, local.tm_mon + 1) &&
           days_met >= (cron->either_day ? 1 : 2);
}

static void check_walk(const struct cron *cron, struct cron_clock clock, int64_t from_ms)
{
    int64_t first_ms = 0, last_ms = 0;
    for (int64_t at_ms = from_ms + MINUTE_MS; at_ms <= from_ms + WALK_MS; at_ms += MINUTE_MS) {
        last_ms = fires_at(cron, clock.zone, at_ms) ? at_ms : last_ms;
        first_ms = first_ms ? first_ms : last_ms;
    }
    int64_t next_ms = cron_next(cron, clock, from_ms, from_ms);
    CHECK(first_ms ? next_ms == first_ms : !next_ms || next_ms > from_ms + WALK_MS);
    CHECK(!next_ms || fires_at(cron, clock.zone, next_ms));
    CHECK(cron_latest(cron, clock, from_ms, from_ms + WALK_MS) == last_ms);
}

void check_cron(const char *text)
{
    struct cron cron;
    struct err err;
    size_t day = text_hash(0, text) % COUNT_OF(days);
    const struct cron_clock clock = {days[day].zone, zone_offset_ms};
    int64_t from_ms = days[day].unix_s * SECOND_MS;
    if (!cron_parse(text, &cron, &err))
        check_printable(err.text);
    else if (cron.every_ms)
        CHECK(cron_next(&cron, clock, from_ms, from_ms) == from_ms + cron.every_ms);
    else
        check_walk(&cron, clock, from_ms);
}

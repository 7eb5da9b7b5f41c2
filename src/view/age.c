#include "view/age.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"
#include "base/timestamp.h"

#define DAY_MS (24 * HOUR_MS)
#define YEAR_MS (365 * DAY_MS)

struct unit {
    int64_t ms;
    char letter;
};

/* The first that an age is below says how it is spelt. Some add the rest in a smaller unit. */
static const struct precision {
    int64_t below_ms;
    struct unit large, small;
} precisions[] = {
    {2 * MINUTE_MS, .large = {SECOND_MS, 's'}},
    {10 * MINUTE_MS, .large = {MINUTE_MS, 'm'}, .small = {SECOND_MS, 's'}},
    {3 * HOUR_MS, .large = {MINUTE_MS, 'm'}},
    {8 * HOUR_MS, .large = {HOUR_MS, 'h'}, .small = {MINUTE_MS, 'm'}},
    {2 * DAY_MS, .large = {HOUR_MS, 'h'}},
    {8 * DAY_MS, .large = {DAY_MS, 'd'}, .small = {HOUR_MS, 'h'}},
    {2 * YEAR_MS, .large = {DAY_MS, 'd'}},
    {8 * YEAR_MS, .large = {YEAR_MS, 'y'}, .small = {DAY_MS, 'd'}},
    {NEVER, .large = {YEAR_MS, 'y'}},
};

struct age age_of(const char *timestamp, int64_t now_unix_ms)
{
    int64_t then_ms;
    if (!timestamp || !timestamp_parse(timestamp, &then_ms))
        return (struct age){"<unknown>"};
    int64_t ms = max64(0, now_unix_ms - then_ms); /* The server's clock may be ahead. */
    const struct precision *precision = precisions;
    while (ms >= precision->below_ms)
        precision++;

    struct unit large = precision->large;
    struct unit small = precision->small;
    int64_t rest = small.ms ? ms % large.ms / small.ms : 0;
    struct age age;
    if (rest)
        snprintf(age.text, sizeof age.text, "%" PRId64 "%c%" PRId64 "%c", ms / large.ms,
                 large.letter, rest, small.letter);
    else
        snprintf(age.text, sizeof age.text, "%" PRId64 "%c", ms / large.ms, large.letter);
    return age;
}

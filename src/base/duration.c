#include "base/duration.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"
#include "base/number.h"

#define NUMBER_CHARACTERS "0123456789."
#define MOST_MS 1e15

/* Returns a negative number if the text is no unit. */
static double unit_ms(const char *text, size_t length)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"ns", 1e-6},     {"us", 1e-3},     {"ms", 1},
                 {"s", SECOND_MS}, {"m", MINUTE_MS}, {"h", HOUR_MS}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strlen(units[i].name) == length && strncmp(text, units[i].name, length) == 0)
            return units[i].ms;
    }
    return -1;
}

bool duration_parse(const char *text, int64_t *ms)
{
    bool is_bare = !text[strspn(text, NUMBER_CHARACTERS)];
    double total_ms = 0;
    do {
        char *end;
        size_t digits = strspn(text, NUMBER_CHARACTERS);
        double number = strtod(text, &end);
        size_t letters = strcspn(end, NUMBER_CHARACTERS);
        double unit = is_bare ? SECOND_MS : unit_ms(end, letters);
        if (!digits || end != text + digits || unit < 0 || (is_bare && *end))
            return false;
        total_ms += number * unit;
        text = end + letters;
    } while (*text);
    if (total_ms > MOST_MS)
        return false;
    *ms = (int64_t)total_ms;
    return true;
}

struct duration_text duration_format(int64_t ms)
{
    struct duration_text out;
    intmax_t hours = ms / HOUR_MS;
    int minutes = (int)(ms % HOUR_MS / MINUTE_MS);
    int seconds = (int)(ms % MINUTE_MS / SECOND_MS);
    if (hours)
        snprintf(out.text, sizeof out.text, "%jdh%dm%ds", hours, minutes, seconds);
    else if (minutes)
        snprintf(out.text, sizeof out.text, "%dm%ds", minutes, seconds);
    else
        snprintf(out.text, sizeof out.text, "%ds", seconds);
    return out;
}

#include "base/cron.h"

#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/duration.h"
#include "base/number.h"
#include "base/text.h"

#define EVERY "@every "
#define SATURDAY 6
#define SUNDAY_AGAIN 7
#define WHOLE_DAY_MS (24 * HOUR_MS)
#define HORIZON_MS (9 * (366 * WHOLE_DAY_MS)) /* From one 29 February to the next, at the most. */
#define LEAP_MS (15 * MINUTE_MS)              /* Every zone's hours begin on a multiple of this. */
#define NAME_LETTERS 3

static const struct field_form {
    const char *name;
    int64_t least, most;
    const char *words; /* Of three letters each, for the values from `least` on. */
} forms[CRON_FIELD_COUNT] = {
    [CRON_MINUTE] = {"minute", 0, 59, ""},
    [CRON_HOUR] = {"hour", 0, 23, ""},
    [CRON_DAY] = {"day", 1, 31, ""},
    [CRON_MONTH] = {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    [CRON_WEEKDAY] = {"weekday", 0, SUNDAY_AGAIN, "sunmontuewedthufrisat"},
};

static const char *const shorthands[][2] = {
    {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
};

static bool read_value(const struct field_form *form, const char *text, int64_t *value)
{
    for (size_t at = 0; strlen(text) == NAME_LETTERS && form->words[at]; at += NAME_LETTERS) {
        *value = form->least + (int64_t)(at / NAME_LETTERS);
        if (strncasecmp(text, form->words + at, NAME_LETTERS) == 0)
            return true;
    }
    return text_to_int(text, value) && *value >= form->least && *value <= form->most;
}

static bool is_star(const char *text)
{
    return text_equal(text, "*") || text_equal(text, "?");
}

/* One of: *, 5, 1-5; each with an optional /step. A lone number with a step runs to the end. */
static bool read_range(const struct field_form *form, const char *text, struct arena *arena,
                       uint64_t *allowed)
{
    struct strings parts = text_split(arena, text, '/');
    struct strings ends = text_split(arena, parts.items[0], '-');
    int64_t first = form->least;
    int64_t last = form == &forms[CRON_WEEKDAY] ? SATURDAY : form->most; /* 1/2 has no Sunday. */
    int64_t step = 1;
    if (parts.count > 2 || ends.count > 2 ||
        (parts.count == 2 && !(text_to_int(parts.items[1], &step) && step > 0)))
        return false;
    if (!is_star(parts.items[0]) && !read_value(form, ends.items[0], &first))
        return false;
    if (!is_star(parts.items[0]) && (ends.count == 2 || parts.count == 1) &&
        !read_value(form, ends.items[ends.count - 1], &last))
        return false;
    for (int64_t value = first; value <= last; value++)
        *allowed |= (uint64_t)((value - first) % step == 0) << value;
    return first <= last;
}

/* As in Kubernetes, a star that takes every value leaves the choice to the other kind of day. */
static bool is_unrestricted(const char *field, struct arena *arena)
{
    struct strings ranges = text_split(arena, field, ',');
    for (size_t i = 0; i < ranges.count; i++) {
        if (is_star(ranges.items[i]) || text_equal(ranges.items[i], "*/1"))
            return true;
    }
    return false;
}

static struct strings split_words(const char *text, struct arena *arena)
{
    char *copy = arena_strdup(arena, text);
    struct strings words = {arena_alloc(arena, strlen(text) / 2 + 1, sizeof *words.items), 0};
    for (char *word; (word = strsep(&copy, " \t\r\n"));) {
        if (*word)
            words.items[words.count++] = word;
    }
    return words;
}

static bool read_fields(const char *text, struct cron *cron, struct arena *arena, struct err *err)
{
    struct strings fields = split_words(text, arena);
    if (fields.count != CRON_FIELD_COUNT)
        return err_set(
            err,
            "is not five fields (minute, hour, day, month, weekday), nor a word such as @daily");
    for (enum cron_field field = 0; field < CRON_FIELD_COUNT; field++) {
        struct strings ranges = text_split(arena, fields.items[field], ',');
        for (size_t i = 0; i < ranges.count; i++) {
            if (!read_range(&forms[field], ranges.items[i], arena, &cron->allowed[field]))
                return err_set(err, "has the %s %s, which is not from %jd to %jd",
                               forms[field].name, text_excerpt(ranges.items[i]).text,
                               (intmax_t)forms[field].least, (intmax_t)forms[field].most);
        }
    }
    cron->allowed[CRON_WEEKDAY] |= cron->allowed[CRON_WEEKDAY] >> SUNDAY_AGAIN;
    cron->either_day = !is_unrestricted(fields.items[CRON_DAY], arena) &&
                       !is_unrestricted(fields.items[CRON_WEEKDAY], arena);
    return true;
}

bool cron_parse(const char *text, struct cron *cron, struct err *err)
{
    *cron = (struct cron){0};
    if (text_starts_with(text, EVERY))
        return (duration_parse(text + strlen(EVERY), &cron->every_ms) &&
                cron->every_ms >= SECOND_MS) ||
               err_set(err, "does not end in a duration of 1s or more");
    for (size_t i = 0; i < COUNT_OF(shorthands); i++)
        text = text_equal(text, shorthands[i][0]) ? shorthands[i][1] : text;
    struct arena arena = {0};
    bool ok = read_fields(text, cron, &arena, err);
    arena_free(&arena);
    return ok;
}

static bool allows(const struct cron *cron, enum cron_field field, int value)
{
    return cron->allowed[field] >> value & 1;
}

static bool allows_day(const struct cron *cron, const struct tm *local)
{
    bool day = allows(cron, CRON_DAY, local->tm_mday);
    bool weekday = allows(cron, CRON_WEEKDAY, local->tm_wday);
    return allows(cron, CRON_MONTH, local->tm_mon + 1) &&
           (cron->either_day ? day || weekday : day && weekday);
}

static int64_t offset_at(struct cron_clock clock, int64_t at_ms)
{
    return clock.zone ? clock.offset_ms(clock.zone, at_ms) : 0;
}

/* The first minute, in the direction of the step, outside the span that began at `start_ms`. */
static int64_t leave_span(int64_t start_ms, int64_t span_ms, int64_t step_ms)
{
    return start_ms + (step_ms > 0 ? span_ms : step_ms);
}

/* Walks real time and reads the zone's clock. So a time that the clock skips never comes, and one
 * that it repeats comes twice, as in Kubernetes. A day on which the clock does not change is passed
 * in one step, since a date such as 30 February is sought for years. */
static int64_t search(const struct cron *cron, struct cron_clock clock, int64_t at_ms,
                      int64_t end_ms, int64_t step_ms)
{
    while (step_ms > 0 ? at_ms <= end_ms : at_ms > end_ms) {
        int64_t offset_ms = offset_at(clock, at_ms);
        time_t seconds = (time_t)((at_ms + offset_ms) / SECOND_MS);
        struct tm local;
        gmtime_r(&seconds, &local);
        bool is_the_day = allows_day(cron, &local);
        int64_t other_day_ms =
            leave_span(at_ms - (at_ms + offset_ms) % WHOLE_DAY_MS, WHOLE_DAY_MS, step_ms);
        if (!is_the_day && offset_at(clock, other_day_ms) == offset_ms)
            at_ms = other_day_ms;
        else if (!is_the_day || !allows(cron, CRON_HOUR, local.tm_hour))
            at_ms = leave_span(at_ms - at_ms % LEAP_MS, LEAP_MS, step_ms);
        else if (allows(cron, CRON_MINUTE, local.tm_min))
            return at_ms;
        else
            at_ms += step_ms;
    }
    return 0;
}

int64_t cron_latest(const struct cron *cron, struct cron_clock clock, int64_t after_ms,
                    int64_t now_ms)
{
    if (!cron->every_ms)
        return search(cron, clock, now_ms - now_ms % MINUTE_MS,
                      max64(after_ms, now_ms - HORIZON_MS), -MINUTE_MS);
    int64_t periods = (now_ms - after_ms) / cron->every_ms;
    return periods > 0 ? after_ms + periods * cron->every_ms : 0;
}

int64_t cron_next(const struct cron *cron, struct cron_clock clock, int64_t after_ms,
                  int64_t now_ms)
{
    if (!cron->every_ms)
        return search(cron, clock, now_ms - now_ms % MINUTE_MS + MINUTE_MS, now_ms + HORIZON_MS,
                      MINUTE_MS);
    return max64(after_ms, cron_latest(cron, clock, after_ms, now_ms)) + cron->every_ms;
}

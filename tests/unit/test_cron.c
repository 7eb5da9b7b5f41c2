/* Cron schedules, with the machine's own time zones. */
#include "base/cron.h"
#include "base/number.h"
#include "base/timestamp.h"
#include "base/zone.h"
#include "support/test.h"

#define BERLIN "Europe/Berlin"

static int64_t at(const char *text)
{
    int64_t unix_ms = 0;
    assert_true(timestamp_parse(text, &unix_ms));
    return unix_ms;
}

static struct cron parsed(const char *text)
{
    struct cron cron;
    struct err err;
    if (!cron_parse(text, &cron, &err))
        fail_msg("%s %s", text, err.text);
    return cron;
}

struct step {
    const char *schedule, *zone, *from, *next;
};

/* Each is checked in both directions. */
static void check_steps(const struct step *steps, size_t count)
{
    for (const struct step *step = steps; step < steps + count; step++) {
        const struct cron cron = parsed(step->schedule);
        const struct cron_clock clock = {step->zone, zone_offset_ms};
        int64_t from_ms = at(step->from);
        int64_t next_ms = cron_next(&cron, clock, from_ms, from_ms);
        if (next_ms != at(step->next))
            fail_msg("%s after %s: %s", step->schedule, step->from,
                     timestamp_seconds(next_ms).text);
        assert_int_equal(cron_latest(&cron, clock, from_ms, next_ms + SECOND_MS), next_ms);
        assert_int_equal(cron_latest(&cron, clock, from_ms, next_ms - 1), 0);
    }
}

/* 1 March 2025 is a Saturday. */
TEST(fields_are_read_as_kubernetes_reads_them)
{
    static const struct step steps[] = {
        {"* * * * *", NULL, "2025-03-01T12:00:00Z", "2025-03-01T12:01:00Z"},
        {"*/20 * * * *", NULL, "2025-03-01T12:40:30Z", "2025-03-01T13:00:00Z"},
        {"5/20 1-3,22 * * *", NULL, "2025-03-01T03:45:00Z", "2025-03-01T22:05:00Z"},
        {" 0\t9 ? JUN mon-Fri", NULL, "2025-03-01T00:00:00Z", "2025-06-02T09:00:00Z"},
        {"0 0 * * 7", NULL, "2025-03-01T00:00:00Z", "2025-03-02T00:00:00Z"},
        {"0 0 * * 1/2", NULL, "2025-03-01T00:00:00Z", "2025-03-03T00:00:00Z"},
        {"0 0 13 * 2", NULL, "2025-03-01T00:00:00Z", "2025-03-04T00:00:00Z"},
        {"0 0 13 * 2", NULL, "2025-03-11T00:00:00Z", "2025-03-13T00:00:00Z"},
        {"0 0 */2 * 2", NULL, "2025-03-01T00:00:00Z", "2025-03-03T00:00:00Z"},
        {"0 0 */1 * 2", NULL, "2025-03-01T00:00:00Z", "2025-03-04T00:00:00Z"},
        {"0 0 29 2 *", NULL, "2096-03-01T00:00:00Z", "2104-02-29T00:00:00Z"},
        {"@weekly", NULL, "2025-03-01T00:00:00Z", "2025-03-02T00:00:00Z"},
        {"@yearly", NULL, "2025-03-01T00:00:00Z", "2026-01-01T00:00:00Z"},
        {"@every 1h30m", NULL, "2025-03-01T00:00:10Z", "2025-03-01T01:30:10Z"},
    };
    check_steps(steps, COUNT_OF(steps));
}

TEST(a_skipped_time_never_comes_and_a_repeated_one_comes_twice)
{
    static const struct step steps[] = {
        {"30 2 * * *", BERLIN, "2025-03-29T01:30:00Z", "2025-03-31T00:30:00Z"},
        {"0 3 * * *", BERLIN, "2025-03-29T02:00:00Z", "2025-03-30T01:00:00Z"},
        {"30 2 * * *", BERLIN, "2025-10-25T00:30:00Z", "2025-10-26T00:30:00Z"},
        {"30 2 * * *", BERLIN, "2025-10-26T00:30:00Z", "2025-10-26T01:30:00Z"},
        {"0 0 31 3 *", BERLIN, "2025-03-01T00:00:00Z", "2025-03-30T22:00:00Z"},
        {"0 0 * * *", "America/Santiago", "2025-09-06T04:00:00Z", "2025-09-08T03:00:00Z"},
        {"0 9 * * *", "Asia/Kathmandu", "2025-03-01T00:00:00Z", "2025-03-01T03:15:00Z"},
        {"45 2 * * *", "Australia/Lord_Howe", "2025-10-04T00:00:00Z", "2025-10-04T15:45:00Z"},
    };
    check_steps(steps, COUNT_OF(steps));
}

static int64_t lookups;

static int64_t counted_offset_ms(const char *zone, int64_t unix_ms)
{
    lookups++;
    return zone_offset_ms(zone, unix_ms);
}

TEST(a_date_that_never_comes_is_given_up_cheaply)
{
    const struct cron cron = parsed("0 0 30 2 *");
    const struct cron_clock clock = {BERLIN, counted_offset_ms};
    int64_t now_ms = at("2025-03-01T00:00:00Z");

    assert_int_equal(cron_next(&cron, clock, 0, now_ms), 0);
    assert_int_equal(cron_latest(&cron, clock, 0, now_ms), 0);
    assert_in_range(lookups, 1, 20000);
}

TEST(a_bad_schedule_names_its_field)
{
    static const char *const rows[][2] = {
        {"", "five fields"},          {"* * * * * *", "five fields"}, {"@often", "five fields"},
        {"60 * * * *", "minute"},     {"*/0 * * * *", "minute"},      {"1,,2 * * * *", "minute"},
        {"* 5-3 * * *", "hour"},      {"* 1-2-3 * * *", "hour"},      {"* * 0 * *", "day"},
        {"* * * june *", "month"},    {"* * * * 8", "weekday"},       {"* * * * -1", "weekday"},
        {"@every 1ms", "1s or more"}, {"@every day", "1s or more"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct cron cron;
        struct err err;
        assert_false(cron_parse(rows[i][0], &cron, &err));
        assert_contains(err.text, rows[i][1]);
    }
}

TEST(only_the_names_of_zones_are_zones)
{
    static const char *const others[] = {"Local",        "localtime",      "Europe",
                                         "Mars/Olympus", "/etc/localtime", "../zoneinfo/UTC",
                                         "leapseconds"};
    assert_true(zone_exists(BERLIN) && zone_exists("UTC") && zone_exists("Etc/GMT+5"));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        assert_false(zone_exists(others[i]));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_are_read_as_kubernetes_reads_them),
        cmocka_unit_test(a_skipped_time_never_comes_and_a_repeated_one_comes_twice),
        cmocka_unit_test(a_date_that_never_comes_is_given_up_cheaply),
        cmocka_unit_test(a_bad_schedule_names_its_field),
        cmocka_unit_test(only_the_names_of_zones_are_zones),
    };
    zone_init();
    return RUN_TESTS(tests, argc, argv);
}

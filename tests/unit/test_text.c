/* Quantities, times, and the escaping of users' text. */
#include <stdlib.h>

#include "base/quantity.h"
#include "base/timestamp.h"
#include "kube/api.h"
#include "support/test.h"
#include "view/metrics.h"

TEST(quantities_read_as_kubernetes_reads_them)
{
    static const struct {
        const char *text;
        int64_t amount;
        enum quantity_unit unit;
        bool rounded;
    } cases[] = {
        {"0", 0, IN_UNITS, false},
        {"1k", 1000, IN_UNITS, false},
        {"1Ki", 1024, IN_UNITS, false},
        {"16Gi", INT64_C(17179869184), IN_UNITS, false},
        {"1.5Gi", 1610612736, IN_UNITS, false},
        {"12e3", 12000, IN_UNITS, false},
        {"1E", INT64_C(1000000000000000000), IN_UNITS, false},
        {"1E3", 1000, IN_UNITS, false},
        {"+.5", 500, IN_MILLI, false},
        {"5.", 5000, IN_MILLI, false},
        {"0.1", 100, IN_MILLI, false},
        {"250m", 250, IN_MILLI, false},
        {"-2", -2, IN_UNITS, false},
        {"1n", 1, IN_MILLI, true},
        {"1500m", 2, IN_UNITS, true},
        {"1e-999999999999", 1, IN_UNITS, true},
        {"1.00000000000000000000000001", 2, IN_UNITS, true},
        {"7.99999099999999099999099999099999999Ei", INT64_C(9223361660561223971), IN_UNITS, true},
        {"0.000000000000000000867361737988403547205962240695953369140625Ei", 1, IN_UNITS, false},
        {"9223372036854775807", INT64_MAX, IN_UNITS, false},
        {"9223372036854775807", INT64_MAX, IN_MILLI, false},
        {"99999999999999999990Ei", INT64_MAX, IN_UNITS, false},
        {"1e999999999999", INT64_MAX, IN_UNITS, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct quantity got;
        if (!quantity_parse(cases[i].text, cases[i].unit, &got) || got.amount != cases[i].amount ||
            got.rounded != cases[i].rounded)
            fail_msg("%s was misread", cases[i].text);
    }
}

TEST(malformed_quantities_are_refused)
{
    static const char *const cases[] = {"",     ".",   "Gi", "1GB",   "1K",
                                        "1 Gi", "1,5", "1e", "1.2.3", "0x1"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct quantity got;
        if (quantity_parse(cases[i], IN_UNITS, &got))
            fail_msg("\"%s\" was accepted", cases[i]);
    }
}

TEST(amounts_print_exactly_and_briefly)
{
    static const int64_t sizes[] = {0, 123, 500000000, INT64_C(16) << 30, 1536 << 20};
    struct buf out = {0};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        quantity_format_bytes(&out, sizes[i]);
        buf_append_text(&out, " ");
    }
    quantity_format_milli(&out, 1500);
    assert_string_equal(out.bytes, "0 123 500M 16Gi 1536Mi 1500m");
    buf_free(&out);
}

TEST(times_read_in_any_zone)
{
    int64_t unix_ms;
    assert_true(timestamp_parse("2026-03-04T07:06:07.123456+02:00", &unix_ms));
    assert_string_equal(timestamp_seconds(unix_ms).text, "2026-03-04T05:06:07Z");
    assert_string_equal(timestamp_micros(unix_ms + 42).text, "2026-03-04T05:06:07.042000Z");
    assert_false(timestamp_parse("2026-03-04 05:06", &unix_ms));
}

TEST(control_characters_and_invalid_utf8_are_escaped)
{
    struct buf out = {0};
    buf_append_printable(&out, "é\n\x1b[2J\xff\xc2\x9b\xed\xa0\x80");
    assert_string_equal(out.bytes, "é\\x0a\\x1b[2J\\xff\\xc2\\x9b\\xed\\xa0\\x80");
    buf_free(&out);
}

TEST(a_long_error_is_cut_between_characters)
{
    struct buf text = {0};
    while (text.length < (size_t)2 * ERR_BYTES)
        buf_append_text(&text, "€");
    struct err err;
    err_set(&err, "%s", text.bytes);
    assert_int_equal(strlen(err.text), (ERR_BYTES - 1) / strlen("€") * strlen("€"));
    buf_free(&text);
}

TEST(names_stay_text_in_urls_and_metrics)
{
    char *path = api_path((struct api_target){"apps/v1", "pods", "a b", "../x?y", "status"});
    assert_string_equal(path, "/apis/apps/v1/namespaces/a%20b/pods/..%2Fx%3Fy/status");
    free(path);

    struct buf out = {0};
    struct metrics metrics = {&out, "m"};
    metrics_sample(&metrics, LABELS("card", "a\"}\n"), 1);
    assert_string_equal(out.bytes, "m{card=\"a\\\"}\\\\x0a\"} 1\n");
    buf_free(&out);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_read_as_kubernetes_reads_them),
        cmocka_unit_test(malformed_quantities_are_refused),
        cmocka_unit_test(amounts_print_exactly_and_briefly),
        cmocka_unit_test(times_read_in_any_zone),
        cmocka_unit_test(control_characters_and_invalid_utf8_are_escaped),
        cmocka_unit_test(a_long_error_is_cut_between_characters),
        cmocka_unit_test(names_stay_text_in_urls_and_metrics),
    };
    return RUN_TESTS(tests, argc, argv);
}

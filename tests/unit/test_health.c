/* When a card closes, and when it opens again. */
#include "node/health.h"
#include "support/test.h"

#define RECOVERY_MS INT64_C(1000)

static const struct health_rules usual = {.recovery_ms = RECOVERY_MS};
static const struct vitals well = {0};

static struct xid of_card(int64_t number)
{
    return (struct xid){number, NOT_REPORTED, NOT_REPORTED};
}

static enum ailment after_check(struct health *health, struct vitals vitals, int64_t now_ms)
{
    health_note_vitals(health, &usual, vitals, now_ms);
    return health->ailment;
}

TEST(the_list_of_critical_xids_prevails)
{
    static const struct {
        const char *ignored, *critical;
        int64_t xid;
        bool is_critical;
    } cases[] = {
        {NULL, NULL, 79, true},      {NULL, NULL, 13, false}, {NULL, NULL, 109, false},
        {"48, 79", NULL, 79, false}, {"48", NULL, 79, true},  {"ALL", NULL, 79, false},
        {"xids", NULL, 79, false},   {"all", "79", 79, true}, {"all", "79", 48, false},
        {NULL, "13", 13, true},      {"79", "all", 79, true}, {"seven", NULL, 7, true},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct health_rules rules = {text_split_list(&arena, cases[i].ignored),
                                           text_split_list(&arena, cases[i].critical), 0};
        if (xid_is_critical(&rules, cases[i].xid) != cases[i].is_critical)
            fail_msg("case %zu", i);
    }
    arena_free(&arena);
}

TEST(recovery_counts_from_the_first_check_after_the_last_fault)
{
    struct health health = {0};
    health_note_xid(&health, &usual, of_card(79), 0);
    assert_int_equal(after_check(&health, well, 5 * RECOVERY_MS), AILMENT_XID);
    health_note_xid(&health, &usual, of_card(48), 5 * RECOVERY_MS);
    assert_int_equal(after_check(&health, well, 6 * RECOVERY_MS), AILMENT_XID);
    assert_string_equal(health.symptom, "XID 79");
    assert_int_equal(after_check(&health, well, 7 * RECOVERY_MS - 1), AILMENT_XID);
    assert_int_equal(after_check(&health, well, 7 * RECOVERY_MS), AILMENT_NONE);
}

TEST(old_errors_close_a_card_only_while_their_repair_is_pending)
{
    struct health repaired = {0}, pending = {0}, unharmed = {0};
    assert_int_equal(after_check(&repaired, (struct vitals){.uncorrected_errors = 3}, 0),
                     AILMENT_NONE);
    assert_int_equal(after_check(&repaired, (struct vitals){.uncorrected_errors = 4}, 0),
                     AILMENT_ECC);
    assert_int_equal(after_check(&pending, (struct vitals){3, .awaits_reset = true}, 0),
                     AILMENT_ECC);
    assert_int_equal(after_check(&unharmed, (struct vitals){.awaits_reset = true}, 0),
                     AILMENT_NONE);
}

TEST(a_fault_that_lasts_is_one_change)
{
    struct health health = {0};
    health_note_lost(&health, "gone");
    health_note_lost(&health, "still gone");
    health_note_silence(&health);
    health_note_xid(&health, &usual, of_card(79), 0);
    assert_int_equal(health.ailment, AILMENT_LOST);
    assert_int_equal(health.changes, 1);
}

TEST(an_xid_that_names_a_gpu_instance_marks_all_its_parts)
{
    struct health health = {0};
    health_note_xid(&health, &usual, (struct xid){94, 2, NOT_REPORTED}, 0);
    assert_true(
        health_marks(&health, &(struct mig_instance){.gpu_instance = 2, .compute_instance = 1}));
    assert_false(health_marks(&health, &(struct mig_instance){.gpu_instance = 1}));
    assert_int_equal(health.ailment, AILMENT_NONE);
}

TEST(too_many_marks_close_the_card)
{
    struct health health = {0};
    for (int64_t id = 0; id <= INSTANCE_MARKS_MAX; id++)
        health_note_xid(&health, &usual, (struct xid){94, id, 0}, 0);
    assert_int_equal(health.ailment, AILMENT_XID);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_list_of_critical_xids_prevails),
        cmocka_unit_test(recovery_counts_from_the_first_check_after_the_last_fault),
        cmocka_unit_test(old_errors_close_a_card_only_while_their_repair_is_pending),
        cmocka_unit_test(a_fault_that_lasts_is_one_change),
        cmocka_unit_test(an_xid_that_names_a_gpu_instance_marks_all_its_parts),
        cmocka_unit_test(too_many_marks_close_the_card),
    };
    return RUN_TESTS(tests, argc, argv);
}

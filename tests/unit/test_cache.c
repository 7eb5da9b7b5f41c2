/* The controller's cache hears of one object from lists, a watch and answers, in any order. */
#include "base/document.h"
#include "daemon/mirror.h"
#include "support/test.h"

#define KEY "default/p"

static struct cached *pod_at(int version)
{
    struct document document = {0};
    struct err err;
    char *json = text_printf(
        "{\"metadata\":{\"name\":\"p\",\"uid\":\"u\",\"resourceVersion\":\"%d\"}}", version);
    struct cached *pod =
        cached_decode(API_POD, document_parse(&document, json, strlen(json), &err));
    document_free(&document);
    free(json);
    return pod;
}

static void see(struct cache *cache, int version)
{
    cache_put(cache, pod_at(version));
}

static void hear_answer(struct cache *cache, int version)
{
    struct cached *pod = pod_at(version);
    pod->is_ahead = true;
    cache_put(cache, pod);
}

/* 0 if it is absent. */
static int64_t shown(const struct cache *cache)
{
    const struct cached *pod = cache_get(cache, API_POD, KEY);
    return pod ? pod->version : 0;
}

TEST(a_lagging_watch_undoes_no_answer)
{
    struct cache cache = {0};
    hear_answer(&cache, 5);
    see(&cache, 3);
    cache_remove(&cache, API_POD, KEY, 4);
    assert_int_equal(shown(&cache), 5);
    see(&cache, 6);
    assert_int_equal(shown(&cache), 6);
    cache_remove(&cache, API_POD, KEY, 7);
    assert_int_equal(shown(&cache), 0);
    cache_free(&cache);
}

TEST(a_list_drops_only_answers_that_it_could_have_shown)
{
    for (int listed = 4; listed <= 6; listed++) {
        struct cache cache = {0};
        cache_begin_list(&cache, API_POD);
        hear_answer(&cache, 5);
        cache_end_list(&cache, API_POD, listed);
        assert_int_equal(shown(&cache), listed < 5 ? 5 : 0);
        cache_free(&cache);
    }
}

TEST(a_late_answer_undoes_no_list)
{
    for (int answered = 4; answered <= 5; answered++) {
        struct cache cache = {0};
        cache_begin_list(&cache, API_POD);
        see(&cache, 5);
        hear_answer(&cache, answered);
        cache_end_list(&cache, API_POD, 9);
        assert_int_equal(shown(&cache), 5);
        cache_free(&cache);
    }
}

TEST(an_accepted_deletion_is_not_forgotten)
{
    struct cache cache = {0};
    see(&cache, 3);
    cache_note_deletion(&cache, cache_get(&cache, API_POD, KEY));
    see(&cache, 4);
    assert_true(cache_get(&cache, API_POD, KEY)->terminating);
    cache_free(&cache);
}

/* As after etcd has been restored. */
TEST(a_new_list_is_believed_even_if_it_is_older)
{
    struct cache cache = {0};
    hear_answer(&cache, 9);
    cache_begin_list(&cache, API_POD);
    see(&cache, 2);
    cache_end_list(&cache, API_POD, 3);
    assert_int_equal(shown(&cache), 2);
    cache_free(&cache);
}

static bool keeps_answer_in_phase(const char *phase)
{
    struct mirror mirror = {.feeds[API_RESIDENT].mirror = &mirror};
    struct document document = {0};
    struct err err;
    char *json =
        text_printf("{\"metadata\":{\"name\":\"p\",\"uid\":\"u\",\"resourceVersion\":\"5\"},"
                    "\"status\":{\"phase\":\"%s\"}}",
                    phase);
    mirror_put_answer(&mirror, API_RESIDENT, document_parse(&document, json, strlen(json), &err));
    bool keeps = cache_get(&mirror.cache, API_RESIDENT, KEY) != NULL;
    cache_free(&mirror.cache);
    glossary_shelf_free(&mirror.glossaries);
    document_free(&document);
    free(json);
    return keeps;
}

TEST(an_answer_is_not_kept_if_the_watch_would_never_show_its_end)
{
    assert_true(keeps_answer_in_phase("Running"));
    assert_false(keeps_answer_in_phase("Failed"));
    assert_false(keeps_answer_in_phase("Succeeded"));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lagging_watch_undoes_no_answer),
        cmocka_unit_test(a_list_drops_only_answers_that_it_could_have_shown),
        cmocka_unit_test(a_late_answer_undoes_no_list),
        cmocka_unit_test(an_accepted_deletion_is_not_forgotten),
        cmocka_unit_test(a_new_list_is_believed_even_if_it_is_older),
        cmocka_unit_test(an_answer_is_not_kept_if_the_watch_would_never_show_its_end),
    };
    return RUN_TESTS(tests, argc, argv);
}

/* The hash table and the heap, each against a plain array; and glossaries. */
#include <stdio.h>

#include "base/glossary.h"
#include "base/heap.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/rng.h"
#include "support/test.h"

#define ITEMS 200
#define STEPS 20000

struct item {
    char key[sizeof "199"];
    bool present;
    int64_t rank;
    struct heap_link link;
};

TEST(a_map_finds_what_was_put_and_not_removed)
{
    struct item items[ITEMS] = {0};
    struct map map = {0};
    struct rng rng = {1};
    size_t count = 0;
    for (int step = 0; step < STEPS; step++) {
        unsigned index = (unsigned)(rng_next(&rng) % ITEMS);
        struct item *item = &items[index];
        snprintf(item->key, sizeof item->key, "%u", index);
        assert_ptr_equal(map_get(&map, item->key), item->present ? item : NULL);
        if (item->present)
            assert_ptr_equal(map_remove(&map, item->key), item);
        else
            map_put(&map, item->key, item);
        item->present = !item->present;
        count = item->present ? count + 1 : count - 1;
        assert_int_equal(map.count, count);
    }
    MAP_FOR_EACH (entry, &map)
        count -= ((struct item *)entry->value)->present;
    assert_int_equal(count, 0);
    map_free(&map);
}

static int64_t rank_of(const struct heap_link *link)
{
    return link ? CONTAINER_OF(link, struct item, link)->rank : INT64_MAX;
}

static bool ranks_lower(const struct heap_link *a, const struct heap_link *b)
{
    return rank_of(a) < rank_of(b);
}

TEST(a_heap_yields_its_least_after_any_change)
{
    struct item items[ITEMS] = {0};
    struct heap heap = {.precedes = ranks_lower};
    struct rng rng = {1};
    for (int step = 0; step < STEPS; step++) {
        struct item *item = &items[rng_next(&rng) % ITEMS];
        item->present = rng_next(&rng) % 2;
        item->rank = rng_between(&rng, 0, 1000);
        (item->present ? heap_put : heap_remove)(&heap, &item->link);
        int64_t least = INT64_MAX;
        for (size_t i = 0; i < ITEMS; i++)
            least = items[i].present && items[i].rank < least ? items[i].rank : least;
        assert_int_equal(rank_of(heap_first(&heap)), least);
    }
    heap_free(&heap);
}

TEST(a_glossary_is_written_by_its_first_holder_and_outlives_it)
{
    struct map shelf = {0};
    struct glossary *first = glossary_open(&shelf, "job");
    const char *common = glossary_get(first, "common");
    glossary_record(first, "first", sizeof "first");
    struct glossary *second = glossary_open(&shelf, "job");
    glossary_release(first);

    assert_string_equal(common, "common");
    assert_ptr_equal(glossary_get(second, "common"), common);
    assert_null(glossary_get(second, "its own"));
    assert_string_equal(glossary_record(second, "other", sizeof "other"), "first");
    glossary_release(second);
    assert_int_equal(shelf.count, 0);
    glossary_shelf_free(&shelf);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_finds_what_was_put_and_not_removed),
        cmocka_unit_test(a_heap_yields_its_least_after_any_change),
        cmocka_unit_test(a_glossary_is_written_by_its_first_holder_and_outlives_it),
    };
    return RUN_TESTS(tests, argc, argv);
}

/* Objects through every reconciler of one role. All that it would write is JSON. */
#include "base/yaml.h"
#include "daemon/charters.h"
#include "fuzz.h"

struct shelf {
    const struct charter *charter;
    struct cache cache;
};

/* A role keeps only the kinds that it follows, and two roles see a pod in different ways. */
static bool shelve(void *context, const struct value *root, struct err *err)
{
    struct shelf *shelf = context;
    const char *api_version = value_get_text(root, "apiVersion");
    for (size_t i = 0; i < shelf->charter->kind_count; i++) {
        enum api_kind kind = shelf->charter->kinds[i].kind;
        if (text_equal(value_get_text(root, "kind"), api_kinds[kind].name) &&
            (!api_version || text_equal(api_version, api_kinds[kind].api_version)))
            cache_put(&shelf->cache, cached_decode(kind, root));
    }
    VALUE_FOR_EACH (item, root->type == VALUE_ARRAY && !root->parent ? root : NULL)
        shelve(shelf, item, err);
    return true;
}

static void run_round(reconciler *run, struct round round)
{
    run(&round);
    for (size_t i = 0; i < round.deeds.count; i++) {
        if (round.deeds.items[i].body)
            check_json(round.deeds.items[i].body);
    }
    round_free(&round);
}

void check_rounds(const struct buf *sample, const struct charter *charter,
                  const struct control_settings *settings)
{
    static const struct ssh_key key = {"private", "public"};
    struct shelf shelf = {.charter = charter};
    struct err err;
    CHECK(yaml_read_typed(sample->bytes, sample->length, shelve, &shelf, &err));
    for (const struct office *office = charter->offices; office->run; office++) {
        MAP_FOR_EACH (entry, &shelf.cache.objects[office->kind])
            run_round(office->run, (struct round){&shelf.cache, settings, entry->value, FUZZ_NOW_MS,
                                                  .spare_key = &key});
    }
    cache_free(&shelf.cache);
}

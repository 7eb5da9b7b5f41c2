/* Mutations that keep the syntax, so that samples get as far as the decoders. */
#include <string.h>

#include "base/json.h"
#include "base/rng.h"
#include "base/vec.h"
#include "base/yaml.h"
#include "fuzz.h"

#define TEXT_BYTES_MAX 2048

static const char oddities[] =
    "[null, true, false, [], {}, [null], [{}], [[]], \"\", \"0\", \"-1\", \"1.5\", \"1n\", \"8Ei\","
    " \"1e999\", \"\\u00e9\\n\", 0, 1, 2, 3, -1, 64, 65, 100, 101, 2147483647, 2147483648,"
    " 9223372036854775807, -9223372036854775808, \"9223372036854775807\","
    " \"0001-01-01T00:00:00Z\", \"9999-12-31T23:59:59Z\"]";

/* Where a value is. */
struct place {
    json_t *parent, *value;
    const char *key; /* NULL in an array. */
    size_t index;
};

typedef VEC(struct place) place_vec;

static void find_places(json_t *parent, place_vec *places)
{
    for (size_t i = 0; i < json_array_size(parent); i++) {
        VEC_PUSH(places, (struct place){parent, json_array_get(parent, i), NULL, i});
        find_places(json_array_get(parent, i), places);
    }
    for (void *at = json_object_iter(parent); at; at = json_object_iter_next(parent, at)) {
        json_t *value = json_object_iter_value(at);
        VEC_PUSH(places, (struct place){parent, value, json_object_iter_key(at), 0});
        find_places(value, places);
    }
}

static struct place pick(const place_vec *places, struct rng *rng)
{
    return places->items[rng_next(rng) % places->count];
}

static void replace(struct place place, json_t *value)
{
    if (place.key)
        json_object_set_new(place.parent, place.key, value);
    else
        json_array_set_new(place.parent, place.index, value);
}

static json_t *oddity(struct rng *rng)
{
    json_t *all = json_loads(oddities, 0, NULL);
    json_t *one = json_incref(json_array_get(all, rng_next(rng) % json_array_size(all)));
    json_decref(all);
    return one;
}

/* An annotation may hold JSON of its own. */
static json_t *mutated_text(const char *text, struct rng *rng)
{
    uint8_t bytes[TEXT_BYTES_MAX];
    size_t size = strnlen(text, sizeof bytes);
    memcpy(bytes, text, size);
    bool as_tree = (*text == '[' || *text == '{') && rng_next(rng) % 2;
    size = as_tree ? mutate_tree(bytes, size, sizeof bytes, rng_next(rng))
                   : LLVMFuzzerMutate(bytes, size, sizeof bytes);
    json_t *string = json_stringn((const char *)bytes, size);
    return string ? string : json_null();
}

static void graft(struct place place, struct place donor)
{
    if (json_is_object(place.parent) && donor.key)
        json_object_set_new(place.parent, donor.key, json_deep_copy(donor.value));
    else
        replace(place, json_deep_copy(donor.value));
}

static void mutate(const place_vec *places, struct rng *rng)
{
    enum {
        DROP,
        REPEAT,
        GRAFT,
        ODD,
        EDIT,
        EDIT_AGAIN,
        WAYS
    };
    struct place place = pick(places, rng);
    uint64_t way = rng_next(rng) % WAYS;
    if (way == DROP && place.key)
        json_object_del(place.parent, place.key);
    else if (way == DROP)
        json_array_remove(place.parent, place.index);
    else if (way == REPEAT && !place.key)
        json_array_append_new(place.parent, json_deep_copy(place.value));
    else if (way <= GRAFT)
        graft(place, pick(places, rng));
    else if (way == ODD || !json_is_string(place.value))
        replace(place, oddity(rng));
    else
        replace(place, mutated_text(json_string_value(place.value), rng));
}

static bool gather(void *documents, const struct value *root, struct err *err)
{
    (void)err;
    return root->span <= FUZZ_VALUES_MAX &&
           json_array_append_new(documents, json_from_value(root)) == 0;
}

size_t mutate_tree(uint8_t *bytes, size_t size, size_t room, uint64_t seed)
{
    struct rng rng = {seed};
    struct buf text = {0};
    struct err err;
    place_vec places = {0};
    json_t *documents = json_array();
    buf_append(&text, (const char *)bytes, size);
    bool is_read = yaml_read_typed(buf_text(&text), size, gather, documents, &err);
    json_t *tree = json_array_size(documents) == 1 ? json_array_get(documents, 0) : documents;
    find_places(is_read ? tree : NULL, &places);
    buf_truncate(&text, 0);
    if (places.count) {
        mutate(&places, &rng);
        json_append_new(&text, json_incref(tree));
    }
    size_t new_size = text.length <= room ? text.length : 0;
    memcpy(bytes, buf_text(&text), new_size);
    json_decref(documents);
    VEC_FREE(&places);
    buf_free(&text);
    return new_size;
}

#include "base/merge_patch.h"

#include <stdbool.h>

static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value);
}

static json_t *change_between(json_t *from, json_t *to)
{
    if (is_absent(to))
        return is_absent(from) ? NULL : json_null();
    if (json_is_object(from) && json_is_object(to))
        return merge_patch_between(from, to);
    return json_equal(from, to) ? NULL : json_incref(to);
}

/* jansson's iterators take no const, though they change nothing. */
static void add_changes(json_t *patch, const json_t *keys, const json_t *from, const json_t *to)
{
    for (void *at = json_object_iter((json_t *)keys); at;
         at = json_object_iter_next((json_t *)keys, at)) {
        const char *key = json_object_iter_key(at);
        json_t *change = keys == to || !json_object_get(to, key)
                             ? change_between(json_object_get(from, key), json_object_get(to, key))
                             : NULL;
        if (change)
            json_object_set_new(patch, key, change);
    }
}

json_t *merge_patch_between(const json_t *from, const json_t *to)
{
    json_t *patch = json_object();
    add_changes(patch, to, from, to);
    add_changes(patch, from, from, to);
    if (json_object_size(patch))
        return patch;
    json_decref(patch);
    return NULL;
}

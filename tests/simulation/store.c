#include "simulation/store.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "base/timestamp.h"

struct record {
    json_t *object;
    const struct version *latest;
};

void store_free(struct store *store)
{
    MAP_FOR_EACH (entry, &store->collections) {
        struct collection *collection = entry->value;
        map_free(&collection->by_name);
        VEC_FREE(&collection->history);
    }
    for (size_t i = 0; i < store->trees.count; i++)
        json_decref(store->trees.items[i]);
    VEC_FREE(&store->trees);
    map_free(&store->collections);
    buf_free(&store->scratch);
    arena_free(&store->arena);
}

struct collection *store_collection(struct store *store, const char *resource)
{
    static json_t *const nothing[] = {NULL};
    struct collection *collection = map_get(&store->collections, resource);
    if (!collection) {
        collection = arena_alloc(&store->arena, 1, sizeof *collection);
        collection->resource = arena_strdup(&store->arena, resource);
        collection->listed = nothing;
        map_put(&store->collections, collection->resource, collection);
    }
    return collection;
}

static struct record *find(struct store *store, const char *resource, const char *name)
{
    return name ? map_get(&store_collection(store, resource)->by_name, name) : NULL;
}

json_t *store_get(struct store *store, const char *resource, const char *name)
{
    const struct record *record = find(store, resource, name);
    return record ? record->object : NULL;
}

json_t *const *store_list(struct store *store, const char *resource)
{
    return store_collection(store, resource)->listed;
}

const struct version *store_latest(struct store *store, const char *resource, const char *name)
{
    return find(store, resource, name)->latest;
}

/* Makes a new array, as a loop may be walking the old one. Either object may be NULL. */
static void relist(struct store *store, struct collection *collection, json_t *gone, json_t *added)
{
    json_t **listed = arena_alloc(&store->arena, collection->by_name.count + 1, sizeof *listed);
    size_t count = 0;
    for (json_t *const *each = collection->listed; *each; each++) {
        if (*each != gone)
            listed[count++] = *each;
    }
    listed[count] = added;
    collection->listed = listed;
}

static void append_tag(struct buf *tags, const char *key, const char *value)
{
    buf_append_text(tags, key);
    buf_append_text(tags, "=");
    buf_append_text(tags, text_or(value, ""));
    buf_append_text(tags, ",");
}

static const char *tags_of(struct store *store, json_t *object)
{
    struct buf *tags = &store->scratch;
    buf_truncate(tags, 0);
    buf_append_text(tags, ",");
    append_tag(tags, "metadata.name", name_of(object));
    append_tag(tags, "metadata.namespace", member_text(object, "metadata", "namespace"));
    append_tag(tags, "spec.nodeName", node_of(object));
    append_tag(tags, "status.phase", member_text(object, "status", "phase"));
    json_t *labels = member(object, "metadata", "labels");
    for (void *at = json_object_iter(labels); at; at = json_object_iter_next(labels, at))
        append_tag(tags, json_object_iter_key(at), json_string_value(json_object_iter_value(at)));
    return arena_strdup(&store->arena, buf_text(tags));
}

static void set_metadata(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(json_object_get(object, "metadata"), key, value);
}

static void add_version(struct store *store, const char *resource, struct record *record,
                        enum happening happening)
{
    struct version *version = arena_alloc(&store->arena, 1, sizeof *version);
    version->number = ++store->version;
    version->previous = record->latest;
    version->tags = happening == REMOVED ? NULL : tags_of(store, record->object);
    set_metadata(record->object, "resourceVersion", json_decimal((int64_t)version->number));
    buf_truncate(&store->scratch, 0);
    append_json(&store->scratch, record->object);
    version->json = arena_strdup(&store->arena, buf_text(&store->scratch));
    record->latest = version;
    VEC_PUSH(&store_collection(store, resource)->history, version);
    store->on_change(store->context,
                     &(struct change){happening, store->author, resource, record->object});
}

json_t *store_create(struct store *store, const char *resource, json_t *object)
{
    struct collection *collection = store_collection(store, resource);
    struct record *record = arena_alloc(&store->arena, 1, sizeof *record);
    CHECK(!find(store, resource, name_of(object)));
    record->object = object;
    VEC_PUSH(&store->trees, object);
    set_metadata(object, "uid", json_sprintf("uid-%zu", store->version + 1));
    set_metadata(object, "generation", json_integer(1));
    /* Objects of one age go in the order of their arrival, on which two schedulers need not agree.
     * So no two are of one age. */
    set_metadata(object, "creationTimestamp",
                 json_string(timestamp_seconds((int64_t)store->version * SECOND_MS).text));
    map_put(&collection->by_name, name_of(object), record);
    relist(store, collection, NULL, object);
    add_version(store, resource, record, CREATED);
    return object;
}

static void amend(struct store *store, const char *resource, json_t *object, json_t *patch,
                  enum happening happening)
{
    struct record *record = find(store, resource, name_of(object));
    CHECK(record && record->object == object);
    json_t *spec = json_object_get(patch, "spec");
    bool is_new_spec = spec && merge_patch(json_open_object(object, "spec"), spec);
    if (is_new_spec)
        set_metadata(object, "generation",
                     json_integer(member_number(object, "metadata", "generation") + 1));
    if (merge_patch(object, patch) || is_new_spec)
        add_version(store, resource, record, happening);
    json_decref(patch);
}

void store_patch(struct store *store, const char *resource, json_t *object, json_t *patch)
{
    amend(store, resource, object, patch, CHANGED);
}

void store_bind(struct store *store, json_t *pod, json_t *patch)
{
    amend(store, "pods", pod, patch, BOUND);
}

static void announce_doom(struct store *store, const char *resource, json_t *object)
{
    if (!is_terminating(object))
        store->on_change(store->context, &(struct change){DOOMED, store->author, resource, object});
}

void store_doom(struct store *store, const char *resource, json_t *object)
{
    announce_doom(store, resource, object);
    store_patch(store, resource, object,
                json_pack("{s:{s:s}}", "metadata", "deletionTimestamp", "2030-01-01T00:00:00Z"));
}

void store_remove(struct store *store, const char *resource, json_t *object)
{
    struct collection *collection = store_collection(store, resource);
    announce_doom(store, resource, object);
    struct record *record = map_remove(&collection->by_name, name_of(object));
    CHECK(record && record->object == object);
    relist(store, collection, object, NULL);
    add_version(store, resource, record, REMOVED);
}

void store_delete(struct store *store, const char *resource, json_t *object)
{
    if (node_of(object) && !has_ended(object))
        store_doom(store, resource, object);
    else
        store_remove(store, resource, object);
}

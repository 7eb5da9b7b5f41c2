#include "support/store.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "net/http.h"

json_t *member(const json_t *object, const char *outer, const char *inner)
{
    return json_object_get(json_object_get(object, outer), inner);
}

const char *member_text(const json_t *object, const char *outer, const char *inner)
{
    return json_string_value(member(object, outer, inner));
}

void merge_patch(json_t *target, json_t *patch)
{
    for (void *at = json_object_iter(patch); at; at = json_object_iter_next(patch, at)) {
        const char *key = json_object_iter_key(at);
        json_t *value = json_object_iter_value(at);
        if (json_is_object(value) && !json_is_object(json_object_get(target, key)))
            json_object_set_new(target, key, json_object());
        if (json_is_null(value))
            json_object_del(target, key);
        else if (json_is_object(value))
            merge_patch(json_object_get(target, key), json_incref(value));
        else
            json_object_set(target, key, value);
    }
    json_decref(patch);
}

void store_init(struct store *store)
{
    *store = (struct store){.resources = json_object()};
}

void store_free(struct store *store)
{
    for (size_t i = 0; i < store->history.count; i++)
        free(store->history.items[i].event);
    VEC_FREE(&store->history);
    json_decref(store->resources);
}

json_t *store_all(struct store *store, const char *resource)
{
    if (!json_object_get(store->resources, resource))
        json_object_set_new(store->resources, resource, json_object());
    return json_object_get(store->resources, resource);
}

json_t *store_get(struct store *store, const char *resource, const char *name)
{
    return json_object_get(store_all(store, resource), name);
}

static void record(struct store *store, const char *resource, const char *type, json_t *object)
{
    json_object_set_new(json_object_get(object, "metadata"), "resourceVersion",
                        json_sprintf("%zu", store->history.count + 1));
    const char *own_name = json_object_iter_key(json_object_iter_at(store->resources, resource));
    char *event = json_to_text_new(json_pack("{s:s, s:O}", "type", type, "object", object));
    VEC_PUSH(&store->history, (struct change){own_name, event});
}

void store_put(struct store *store, const char *resource, json_t *object)
{
    const char *name = member_text(object, "metadata", "name");
    bool is_new = !store_get(store, resource, name);
    /* Pods of one age go in the order of their arrival, on which two schedulers need not agree. */
    if (is_new && text_equal(resource, "pods"))
        json_object_set_new(
            json_object_get(object, "metadata"), "creationTimestamp",
            json_string(timestamp_seconds((int64_t)store->history.count * SECOND_MS).text));
    json_object_set(store_all(store, resource), name, object);
    record(store, resource, is_new ? "ADDED" : "MODIFIED", object);
}

void store_delete(struct store *store, const char *resource, const char *name)
{
    json_t *object = json_incref(store_get(store, resource, name));
    record(store, resource, "DELETED", object);
    json_object_del(store_all(store, resource), name);
    json_decref(object);
}

static bool meets_preconditions(const json_t *object, const json_t *body)
{
    static const char *const fields[] = {"uid", "resourceVersion"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *wanted = text_or(member_text(body, "metadata", fields[i]),
                                     member_text(body, "preconditions", fields[i]));
        if (wanted && !text_equal(wanted, member_text(object, "metadata", fields[i])))
            return false;
    }
    return true;
}

static int bind_pod(struct store *store, json_t *pod, json_t *binding)
{
    if (member(pod, "spec", "nodeName") || member(pod, "metadata", "deletionTimestamp"))
        return STATUS_CONFLICT;
    merge_patch(pod, json_pack("{s:{s:O*}, s:{s:O}, s:{s:[]}}", "metadata", "annotations",
                               member(binding, "metadata", "annotations"), "spec", "nodeName",
                               member(binding, "target", "name"), "status", "conditions"));
    store->on_bind(store->context, pod);
    store_put(store, "pods", pod);
    return STATUS_CREATED;
}

/* As on the real one, a patch that changes nothing makes no new version. */
static int patch(struct store *store, const char *resource, json_t *object, json_t *body)
{
    json_t *before = json_deep_copy(object);
    merge_patch(object, json_incref(body));
    if (!json_equal(before, object))
        store_put(store, resource, object);
    json_decref(before);
    return STATUS_OK;
}

static int delete_pod(struct store *store, json_t *pod)
{
    json_t *mark = json_pack("{s:{s:s}}", "metadata", "deletionTimestamp", "2030-01-01T00:00:00Z");
    store->on_delete(store->context, pod);
    int status = patch(store, "pods", pod, mark);
    json_decref(mark);
    return status;
}

static int create(struct store *store, const char *resource, json_t *object)
{
    if (store_get(store, resource, member_text(object, "metadata", "name")))
        return STATUS_CONFLICT;
    store_put(store, resource, object);
    return STATUS_CREATED;
}

static int apply(struct store *store, const char *method, struct strings target, json_t *body)
{
    const char *resource = target.items[0];
    if (target.count == 1)
        return create(store, resource, body);
    json_t *object = store_get(store, resource, target.items[1]);
    if (!object)
        return STATUS_NOT_FOUND;
    if (!meets_preconditions(object, body))
        return STATUS_CONFLICT;
    if (text_equal(method, "DELETE"))
        return delete_pod(store, object);
    return text_equal(method, "POST") ? bind_pod(store, object, body)
                                      : patch(store, resource, object, body);
}

int store_write(struct store *store, const char *method, const char *path, const char *body,
                char **answer)
{
    /* .../v1*[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]] */
    struct arena arena = {0};
    struct strings segments = text_split(&arena, strstr(path, "/v1") + 1, '/');
    size_t skipped = text_equal(segments.items[1], "namespaces") ? 3 : 1;
    struct strings target = {segments.items + skipped, segments.count - skipped};
    json_t *parsed = json_loads(body, 0, NULL);
    CHECK(parsed);
    store->writes += !text_equal(target.items[0], "leases");

    int status = apply(store, method, target, parsed);
    json_t *result = target.count > 1 ? store_get(store, target.items[0], target.items[1]) : parsed;
    *answer = json_to_text_new(status_is_success(status) ? json_incref(result) : json_object());
    json_decref(parsed);
    arena_free(&arena);
    return status;
}

#include "simulation/api_server.h"

#include <string.h>

#include "base/merge_patch.h"
#include "kube/api.h"

#define PAGE_OBJECTS 7 /* A server may give fewer than the limit. */

void api_server_free(struct api_server *server)
{
    VEC_FREE(&server->pages);
    json_decref(server->applied);
}

static void add_page(struct api_server *server, struct buf *items, bool is_last)
{
    struct store *store = &server->world->store;
    char *next = is_last ? NULL : text_printf("%zu", server->pages.count + 1);
    const char *json = arena_printf(
        &store->arena,
        "{\"metadata\":{\"resourceVersion\":\"%zu\",\"continue\":\"%s\"},\"items\":[%s]}",
        store->version, text_or(next, ""), buf_text(items));
    VEC_PUSH(&server->pages, (struct page){json, store->version});
    buf_free(items);
    free(next);
}

/* A list is cut into pages when it begins, so that all are of one version. Returns the first. */
static size_t make_pages(struct api_server *server, const struct route *route)
{
    size_t first = server->pages.count;
    size_t count = 0;
    struct buf items = {0};
    STORE_FOR_EACH (object, &server->world->store, route->resource) {
        const struct version *latest =
            store_latest(&server->world->store, route->resource, name_of(object));
        if (!route_selects(route, latest))
            continue;
        if (count && count % PAGE_OBJECTS == 0)
            add_page(server, &items, false);
        buf_separate(&items, ",");
        buf_append_text(&items, latest->json);
        count++;
    }
    add_page(server, &items, true);
    return first;
}

static int list(struct api_server *server, const struct route *route, struct buf *answer)
{
    size_t index = route->page ? route->page : make_pages(server, route);
    if (server->pages.items[index].version < server->compacted)
        return STATUS_GONE;
    buf_append_text(answer, server->pages.items[index].json);
    return STATUS_OK;
}

static int show(struct store *store, const char *resource, json_t *object, int status,
                struct buf *answer)
{
    buf_append_text(answer, store_latest(store, resource, name_of(object))->json);
    return status;
}

static int create(struct store *store, const struct route *route, json_t *body, struct buf *answer)
{
    if (text_equal(route->resource, "events")) /* Nobody reads them. */
        return STATUS_CREATED;
    if (store_get(store, route->resource, name_of(body)))
        return STATUS_CONFLICT;
    json_t *object = json_pack("{s:{s:s*}}", "metadata", "namespace", route->ns);
    merge_patch(object, body);
    store_create(store, route->resource, object);
    return show(store, route->resource, object, STATUS_CREATED, answer);
}

static bool meets_preconditions(const json_t *object, const json_t *body)
{
    static const char *const fields[] = {"uid", "resourceVersion"};
    const json_t *of_eviction = json_object_get(body, "deleteOptions");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *wanted =
            text_or(member_text(body, "metadata", fields[i]),
                    member_text(of_eviction ? of_eviction : body, "preconditions", fields[i]));
        if (wanted && !text_equal(wanted, member_text(object, "metadata", fields[i])))
            return false;
    }
    return true;
}

static int bind_pod(struct store *store, json_t *pod, json_t *binding)
{
    if (node_of(pod) || is_terminating(pod))
        return STATUS_CONFLICT;
    store_bind(store, pod,
               json_pack("{s:{s:O*}, s:{s:O}, s:{s:[]}}", "metadata", "annotations",
                         member(binding, "metadata", "annotations"), "spec", "nodeName",
                         member(binding, "target", "name"), "status", "conditions"));
    return STATUS_CREATED;
}

static int delete_object(struct store *store, const char *resource, json_t *object, json_t *options)
{
    const char *propagation = text_at(options, "propagationPolicy");
    if (text_equal(propagation, "Orphan"))
        store_patch(store, resource, object,
                    json_pack("{s:{s:[s]}}", "metadata", "finalizers", "orphan"));
    if (text_equal(propagation, "Orphan") || text_equal(propagation, "Foreground"))
        store_doom(store, resource, object);
    else
        store_delete(store, resource, object);
    return STATUS_OK;
}

bool is_under_budget(const struct world *world, const json_t *pod)
{
    return world->cast >= CAST_FLEET && world->season == SEASON_STORM && label_of(pod, "noisy") &&
           is_in_phase(pod, "Running") && !is_terminating(pod);
}

static int evict(struct world *world, json_t *pod, struct buf *answer)
{
    if (!is_under_budget(world, pod))
        return delete_object(&world->store, "pods", pod, NULL);
    world_note(world, FAULT_BUDGET, name_of(pod));
    buf_append_text(answer, "{\"kind\":\"Status\",\"message\":\"its disruption budget is spent\"}");
    return STATUS_TOO_MANY;
}

/* A strategic patch differs from a merge patch here only in leaving conditions of other types. */
static void keep_other_conditions(json_t *object, json_t *patch)
{
    json_t *old = member(object, "status", "conditions");
    for (size_t i = 0; i < json_array_size(old); i++) {
        json_t *condition = json_array_get(old, i);
        json_t *new = condition_of(patch, text_at(condition, "type"));
        if (new)
            json_object_update_missing(new, condition);
        else
            json_array_append(member(patch, "status", "conditions"), condition);
    }
}

/* With one field manager, to apply is to patch from what was applied before. */
static int apply(struct api_server *server, const struct route *route, json_t *body,
                 struct buf *answer)
{
    struct store *store = &server->world->store;
    json_t *object = store_get(store, route->resource, route->name);
    int status = object ? STATUS_OK : create(store, route, body, answer);
    if (object) {
        json_t *change =
            merge_patch_between(json_object_get(server->applied, uid_of(object)), body);
        json_t *patch = json_deep_copy(body);
        json_object_update_recursive(patch, change);
        json_decref(change);
        store_patch(store, route->resource, object, patch);
        show(store, route->resource, object, status, answer);
    }
    json_object_del(json_object_get(body, "metadata"), "resourceVersion");
    json_object_del(json_object_get(body, "metadata"), "uid");
    if (!server->applied)
        server->applied = json_object();
    json_object_set(server->applied, uid_of(store_get(store, route->resource, route->name)), body);
    return status;
}

static int write_object(struct api_server *server, const struct route *route,
                        const struct http_request *request, json_t *body, struct buf *answer)
{
    struct store *store = &server->world->store;
    json_t *object = store_get(store, route->resource, route->name);
    if (!route->name)
        return create(store, route, body, answer);
    if (object && !meets_preconditions(object, body))
        return STATUS_CONFLICT;
    if (text_starts_with(request->content_type, "application/apply-patch"))
        return apply(server, route, body, answer);
    if (!object)
        return STATUS_NOT_FOUND;
    if (text_equal(route->subresource, "binding"))
        return bind_pod(store, object, body);
    if (text_equal(route->subresource, "eviction"))
        return evict(server->world, object, answer);
    if (text_equal(request->method, "DELETE"))
        return delete_object(store, route->resource, object, body);
    if (text_equal(request->content_type, CONTENT_STRATEGIC_PATCH))
        keep_other_conditions(object, body);
    store_patch(store, route->resource, object, json_incref(body));
    return show(store, route->resource, object, STATUS_OK, answer);
}

int api_server_answer(struct api_server *server, const struct route *route,
                      const struct http_request *request, struct buf *answer)
{
    if (!route->resource)
        return STATUS_NOT_FOUND;
    if (!request->body && !route->name)
        return list(server, route, answer);
    if (!request->body) {
        json_t *object = store_get(&server->world->store, route->resource, route->name);
        return object ? show(&server->world->store, route->resource, object, STATUS_OK, answer)
                      : STATUS_NOT_FOUND;
    }
    json_t *body = parse_json(request->body);
    int status = write_object(server, route, request, body, answer);
    json_decref(body);
    if (!answer->length)
        buf_append_text(answer, "{\"kind\":\"Status\"}");
    return status;
}

bool api_server_begin_watch(struct api_server *server, const struct route *route,
                            struct cursor *cursor, struct buf *events)
{
    const struct collection *collection = store_collection(&server->world->store, route->resource);
    *cursor = (struct cursor){collection, collection->history.count};
    while (cursor->next && collection->history.items[cursor->next - 1]->number > route->version)
        cursor->next--;
    if (route->version < server->compacted)
        buf_append_text(events, "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n");
    return route->version >= server->compacted;
}

bool api_server_has_event(const struct route *route, struct cursor *cursor)
{
    for (; cursor->next < cursor->collection->history.count; cursor->next++) {
        const struct version *version = cursor->collection->history.items[cursor->next];
        if (route_selects(route, version) || route_selects(route, version->previous))
            return true;
    }
    return false;
}

void api_server_take_event(const struct route *route, struct cursor *cursor, struct buf *events)
{
    const struct version *version = cursor->collection->history.items[cursor->next++];
    const char *if_selected = route_selects(route, version->previous) ? "MODIFIED" : "ADDED";
    buf_append_text(events, "{\"type\":\"");
    buf_append_text(events, route_selects(route, version) ? if_selected : "DELETED");
    buf_append_text(events, "\",\"object\":");
    buf_append_text(events, version->json);
    buf_append_text(events, "}\n");
}

void api_server_end_watch(struct api_server *server, const struct route *route,
                          struct cursor *cursor, struct buf *events)
{
    if (!api_server_has_event(route, cursor))
        buf_printf(
            events,
            "{\"type\":\"BOOKMARK\",\"object\":{\"metadata\":{\"resourceVersion\":\"%zu\"}}}\n",
            server->world->store.version);
}

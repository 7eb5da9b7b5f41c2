#include "model/ledger.h"

#include <string.h>

#include "base/check.h"

static struct node *open_node(struct ledger *ledger, const char *name)
{
    struct node *node = map_get(&ledger->nodes_by_name, name);
    if (node)
        return node;
    if (ledger->spare_nodes.count) {
        node = ledger->spare_nodes.items[--ledger->spare_nodes.count];
    } else {
        node = mem_alloc(1, sizeof *node);
        node->slot = ledger->nodes.count;
        VEC_PUSH(&ledger->nodes, node);
    }
    mem_replace(&node->name, name);
    map_put(&ledger->nodes_by_name, node->name, node);
    return node;
}

/* A spare node stays in the list of changes, so that cached verdicts on its slot are dropped. */
static void node_changed(struct ledger *ledger, struct node *node)
{
    node->changed = ++ledger->clock;
    list_append(&ledger->nodes_by_change, &node->by_change);
    if (!node->spec && !node->pods.count) {
        map_remove(&ledger->nodes_by_name, node->name);
        VEC_PUSH(&ledger->spare_nodes, node);
    }
}

static void book(struct ledger *ledger, struct pod *pod, struct node *node)
{
    CHECK(!pod->node);
    pod->node = node;
    node_book(node, pod);
    quota_book(&ledger->quotas, pod);
    node_changed(ledger, node);
}

static void unbook(struct ledger *ledger, struct pod *pod)
{
    if (!pod->node)
        return;
    node_unbook(pod->node, pod);
    quota_unbook(&ledger->quotas, pod);
    node_changed(ledger, pod->node);
    pod->node = NULL;
}

static void set_node_spec(struct ledger *ledger, const char *name, const struct node_spec *spec)
{
    struct node *node = open_node(ledger, name);
    node_set_spec(node, spec);
    node_changed(ledger, node);
}

static void enter(struct ledger *ledger, struct object *object)
{
    map_put(&ledger->objects[object->kind], object->key, object);
    ledger->clock += object->kind != KIND_POD;
    if (object->kind == KIND_NODE)
        set_node_spec(ledger, object->name, (struct node_spec *)object);
    else if (object->kind == KIND_QUOTA)
        quota_add(&ledger->quotas, (struct quota *)object);
    else if (object->kind == KIND_POD && as_pod(object)->node_name)
        book(ledger, as_pod(object), open_node(ledger, as_pod(object)->node_name));
}

static void leave(struct ledger *ledger, struct object *object)
{
    map_remove(&ledger->objects[object->kind], object->key);
    ledger->clock += object->kind != KIND_POD;
    if (object->kind == KIND_NODE)
        set_node_spec(ledger, object->name, NULL);
    else if (object->kind == KIND_QUOTA)
        quota_remove(&ledger->quotas, (struct quota *)object);
    else if (object->kind == KIND_POD)
        unbook(ledger, as_pod(object));
    object_free(object);
}

struct object *ledger_get(const struct ledger *ledger, enum kind kind, const char *key)
{
    return map_get(&ledger->objects[kind], key);
}

struct pod *ledger_pod(const struct ledger *ledger, const char *uid)
{
    return as_pod(ledger_get(ledger, KIND_POD, uid));
}

static bool is_news(struct object *known, struct object *object)
{
    if (!known || known->digest != object->digest)
        return true;
    if (object->kind != KIND_POD)
        return false;
    /* Writes to an unbound pod name its version, so there every version counts. */
    return as_pod(known)->shape != as_pod(object)->shape ||
           (!as_pod(object)->node_name && !text_equal(known->version, object->version));
}

bool ledger_put(struct ledger *ledger, struct object *object)
{
    if (object->kind == KIND_POD) {
        struct pod *pod = as_pod(object);
        if (pod->finished) {
            bool was_known = ledger_remove(ledger, KIND_POD, object->key);
            object_free(object);
            return was_known;
        }
        pod->shape = shape_intern(&ledger->shapes, pod->shape);
    }

    struct object *known = ledger_get(ledger, object->kind, object->key);
    if (!is_news(known, object)) {
        known->listing = ledger->listing[known->kind];
        object_free(object);
        return false;
    }
    if (known)
        leave(ledger, known);
    object->listing = ledger->listing[object->kind];
    enter(ledger, object);
    return true;
}

bool ledger_remove(struct ledger *ledger, enum kind kind, const char *key)
{
    struct object *known = ledger_get(ledger, kind, key);
    if (known)
        leave(ledger, known);
    return known != NULL;
}

void ledger_reserve(struct ledger *ledger, struct pod *pod, struct node *node, struct grants grants)
{
    CHECK(!pod->node_name);
    struct arena *arena = &pod->object.arena;
    pod->holding = holding_make(arena, pod->shape->cards, grants_copy(grants, arena));
    book(ledger, pod, node);
}

void ledger_cancel(struct ledger *ledger, struct pod *pod)
{
    CHECK(!pod->node_name);
    unbook(ledger, pod);
    pod->holding = (struct holding){0};
}

void ledger_begin_list(struct ledger *ledger, enum kind kind)
{
    ledger->listing[kind]++;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct strings ledger_unlisted(const struct ledger *ledger, enum kind kind, struct arena *arena)
{
    const struct map *objects = &ledger->objects[kind];
    struct strings keys = {arena_alloc(arena, objects->count, sizeof *keys.items), 0};
    MAP_FOR_EACH (entry, objects) {
        const struct object *object = entry->value;
        if (object->listing != ledger->listing[kind])
            keys.items[keys.count++] = arena_strdup(arena, object->key);
    }
    VEC_SORT(&keys, compare_keys);
    return keys;
}

struct node *ledger_next_changed(const struct ledger *ledger, const struct node *previous,
                                 uint64_t since)
{
    struct link *link = previous ? previous->by_change.previous : ledger->nodes_by_change.last;
    struct node *node = link ? CONTAINER_OF(link, struct node, by_change) : NULL;
    return node && node->changed > since ? node : NULL;
}

void ledger_free(struct ledger *ledger)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct map objects = ledger->objects[kind];
        ledger->objects[kind] = (struct map){0};
        MAP_FOR_EACH (entry, &objects)
            leave(ledger, entry->value);
        map_free(&objects);
    }
    for (size_t i = 0; i < ledger->nodes.count; i++) {
        node_clear_books(ledger->nodes.items[i]);
        free(ledger->nodes.items[i]->name);
        free(ledger->nodes.items[i]);
    }
    VEC_FREE(&ledger->nodes);
    VEC_FREE(&ledger->spare_nodes);
    map_free(&ledger->nodes_by_name);
    map_free(&ledger->shapes);
    map_free(&ledger->quotas);
    *ledger = (struct ledger){0};
}

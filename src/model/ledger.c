#include "model/ledger.h"

#include <string.h>

#include "base/check.h"
#include "base/number.h"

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

void ledger_set_stalled(struct ledger *ledger, struct node *node, bool stalled)
{
    ledger->stalled_nodes = ledger->stalled_nodes - node->stalled + stalled;
    node->stalled = stalled;
}

/* A spare node stays in the list of changes, so that cached verdicts on its slot are dropped. */
static void node_changed(struct ledger *ledger, struct node *node)
{
    node->changed = ++ledger->clock;
    list_append(&ledger->nodes_by_change, &node->by_change);
    if (!node->spec && !node->pods.count) {
        map_remove(&ledger->nodes_by_name, node->name);
        ledger_set_stalled(ledger, node, false);
        VEC_PUSH(&ledger->spare_nodes, node);
    }
}

static void index_uses(struct ledger *ledger, struct pod *pod)
{
    struct pod_terms terms = pod->shape->terms;
    if (terms.count && !pod->term_uses)
        pod->term_uses = arena_alloc(&pod->object.arena, terms.count, sizeof *pod->term_uses);
    for (size_t i = 0; i < terms.count; i++) {
        pod->term_uses[i].term = &terms.items[i];
        groups_join(&ledger->term_users, terms.items[i].key, &pod->term_uses[i].among_users);
    }
    for (size_t i = 0; i < pod->claim_count; i++)
        groups_join(&ledger->claim_users, pod->claims[i].key, &pod->claims[i].among_users);
}

static void unindex_uses(struct ledger *ledger, struct pod *pod)
{
    for (size_t i = 0; i < pod->shape->terms.count; i++)
        groups_leave(&ledger->term_users, &pod->term_uses[i].among_users);
    for (size_t i = 0; i < pod->claim_count; i++)
        groups_leave(&ledger->claim_users, &pod->claims[i].among_users);
}

static void book(struct ledger *ledger, struct pod *pod, struct node *node)
{
    CHECK(!pod->node);
    pod->node = node;
    ledger->lowest_priority = min64(ledger->lowest_priority, pod->priority);
    if (!pod->node_name)
        list_append(pod->tentative ? &ledger->held : &ledger->reserved, &pod->among_unbound);
    node_book(node, pod);
    quota_book(&ledger->quotas, pod);
    index_uses(ledger, pod);
    node_changed(ledger, node);
}

static void unbook(struct ledger *ledger, struct pod *pod)
{
    if (!pod->node)
        return;
    list_remove(&pod->among_unbound);
    node_unbook(pod->node, pod);
    quota_unbook(&ledger->quotas, pod);
    unindex_uses(ledger, pod);
    node_changed(ledger, pod->node);
    pod->node = NULL;
}

static void apply_bans(const struct ledger *ledger, struct node *node)
{
    node->barred = 0;
    node->ban_fault = NULL;
    LIST_FOR_EACH (link, ledger_group(ledger, KIND_CARD_BAN, node->name)) {
        const struct card_ban *ban = grouped_object(link);
        node->ban_fault = ban->object.fault;
        for (size_t i = 0; node->spec && i < ban->ids.count; i++) {
            size_t card = node_find_card(node->spec, ban->family, ban->ids.items[i]);
            if (card < node->spec->card_count)
                node->barred |= UINT64_C(1) << card;
        }
    }
}

static void ban_changed(struct ledger *ledger, const struct object *ban)
{
    struct node *node = ban->group ? map_get(&ledger->nodes_by_name, ban->group) : NULL;
    if (!node)
        return;
    apply_bans(ledger, node);
    node_changed(ledger, node);
}

static void set_node_spec(struct ledger *ledger, const char *name, const struct node_spec *spec)
{
    struct node *node = open_node(ledger, name);
    node_set_spec(node, spec);
    apply_bans(ledger, node);
    node_changed(ledger, node);
}

static void enter(struct ledger *ledger, struct object *object)
{
    map_put(&ledger->objects[object->kind], object->key, object);
    if (object->group)
        groups_join(&ledger->groups[object->kind], object->group, &object->in_group);
    if (object->kind != KIND_POD)
        ledger->changed[object->kind] = ++ledger->clock;
    if (object->kind == KIND_NODE)
        set_node_spec(ledger, object->name, (struct node_spec *)object);
    else if (object->kind == KIND_CARD_BAN)
        ban_changed(ledger, object);
    else if (object->kind == KIND_QUOTA)
        quota_add(&ledger->quotas, (struct quota *)object);
    else if (object->kind == KIND_POD && as_pod(object)->node_name)
        book(ledger, as_pod(object), open_node(ledger, as_pod(object)->node_name));
}

static void leave(struct ledger *ledger, struct object *object)
{
    map_remove(&ledger->objects[object->kind], object->key);
    if (object->group)
        groups_leave(&ledger->groups[object->kind], &object->in_group);
    if (object->kind != KIND_POD)
        ledger->changed[object->kind] = ++ledger->clock;
    if (object->kind == KIND_NODE)
        set_node_spec(ledger, object->name, NULL);
    else if (object->kind == KIND_CARD_BAN)
        ban_changed(ledger, object);
    else if (object->kind == KIND_QUOTA)
        quota_remove(&ledger->quotas, (struct quota *)object);
    else if (object->kind == KIND_POD)
        unbook(ledger, as_pod(object));
    object_free(object);
}

void *ledger_get(const struct ledger *ledger, enum kind kind, const char *key)
{
    return key ? map_get(&ledger->objects[kind], key) : NULL;
}

struct pod *ledger_pod(const struct ledger *ledger, const char *uid)
{
    return ledger_get(ledger, KIND_POD, uid);
}

const struct list *ledger_group(const struct ledger *ledger, enum kind kind, const char *group)
{
    return groups_get(&ledger->groups[kind], group);
}

bool ledger_query_matches(const struct ledger *ledger, const struct pod_query *query,
                          const struct pod *pod)
{
    if (!query->labels || (query->label_bits & ~pod->label_bits) ||
        !selector_matches(*query->labels, pod->labels))
        return false;
    if (strings_contain(query->namespaces, pod->object.ns))
        return true;
    if (!query->namespace_labels)
        return false;
    const struct namespace_spec *ns = ledger_get(ledger, KIND_NAMESPACE, pod->object.ns);
    struct label name_only = {NAMESPACE_NAME_LABEL, pod->object.ns};
    return selector_matches(*query->namespace_labels,
                            ns ? ns->labels : (struct labels){&name_only, 1});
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
        if (!pod->shape->serial)
            pod->shape->serial = ++ledger->shapes_seen;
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
    struct arena *arena = &pod->booking_arena;
    pod->holding = holding_make(arena, pod->shape->cards, grants_copy(grants, arena));
    book(ledger, pod, node);
}

void ledger_hold(struct ledger *ledger, struct pod *pod, struct node *node, struct grants grants)
{
    pod->tentative = true;
    ledger_reserve(ledger, pod, node, grants);
}

void ledger_cancel(struct ledger *ledger, struct pod *pod)
{
    CHECK(!pod->node_name);
    unbook(ledger, pod);
    pod->tentative = false;
    pod->holding = (struct holding){0};
    arena_free(&pod->booking_arena);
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
        groups_free(&ledger->groups[kind]);
    }
    for (size_t i = 0; i < ledger->nodes.count; i++) {
        node_clear_books(ledger->nodes.items[i]);
        free(ledger->nodes.items[i]->name);
        free(ledger->nodes.items[i]);
    }
    VEC_FREE(&ledger->nodes);
    VEC_FREE(&ledger->spare_nodes);
    map_free(&ledger->nodes_by_name);
    groups_free(&ledger->claim_users);
    groups_free(&ledger->term_users);
    map_free(&ledger->shapes);
    map_free(&ledger->quotas);
    *ledger = (struct ledger){0};
}

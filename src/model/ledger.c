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
void ledger_touch(struct ledger *ledger, struct node *node)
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
    gangs_enter_booking(&ledger->gangs, pod);
    index_uses(ledger, pod);
    ledger_touch(ledger, node);
}

static void unbook(struct ledger *ledger, struct pod *pod)
{
    if (!pod->node)
        return;
    list_remove(&pod->among_unbound);
    node_unbook(pod->node, pod);
    quota_unbook(&ledger->quotas, pod);
    gangs_strike_booking(&ledger->gangs, pod);
    unindex_uses(ledger, pod);
    ledger_touch(ledger, pod->node);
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
    ledger_touch(ledger, node);
}

static void set_node_spec(struct ledger *ledger, const char *name, const struct node_spec *spec)
{
    struct node *node = open_node(ledger, name);
    const struct node_spec *known = spec ? spec : node->spec;
    tally_add_node(&ledger->gangs.cluster, known, spec ? 1 : -1);
    tally_count_card_parts(&ledger->gangs.within_cards, known, spec ? 1 : -1);
    ledger->gangs.demand_changed = true;
    node_set_spec(node, spec);
    /* What part of a card a slice is depends on the card. */
    LIST_FOR_EACH (link, &node->pods) {
        if (pod_on_node(link)->holding.charge_count) {
            gangs_strike_booking(&ledger->gangs, pod_on_node(link));
            gangs_enter_booking(&ledger->gangs, pod_on_node(link));
        }
    }
    apply_bans(ledger, node);
    ledger_touch(ledger, node);
    node->respecified = node->changed;
}

static void rank(struct ledger *ledger, struct pod *pod)
{
    const struct gang_spec *spec = pod->gang ? pod->gang->spec : NULL;
    const struct priority_class *class =
        spec ? ledger_get(ledger, KIND_PRIORITY_CLASS, spec->priority_class) : NULL;
    int64_t priority = class ? class->value : pod->own_priority;
    if (pod->node && priority != pod->priority) {
        ledger->lowest_priority = min64(ledger->lowest_priority, priority);
        ledger_touch(ledger, pod->node);
    }
    pod->priority = priority;
}

static void rank_members(struct ledger *ledger, struct gang *gang)
{
    LIST_FOR_EACH (link, &gang->members) {
        if (!gang_member(link)->stand_in)
            rank(ledger, gang_member(link));
    }
    gang->redefined = true;
    gangs_mark_changed(&ledger->gangs, gang);
}

/* `spec` is NULL if the object has gone. */
static void set_gang_spec(struct ledger *ledger, const struct object *object,
                          const struct gang_spec *spec)
{
    struct gangs *gangs = &ledger->gangs;
    if (spec && object->kind == KIND_POD_GROUP)
        gangs_open(gangs, &(struct membership){object->kind, .spec_key = object->key}, spec);
    for (struct link *link = gangs_naming(gangs, object)->first, *next; link; link = next) {
        struct gang *gang = CONTAINER_OF(link, struct gang, among_namesakes);
        next = link->next;
        gangs_set_spec(gangs, gang, spec);
        if (object->kind == KIND_POD_GROUP)
            rank_members(ledger, gang);
        gangs_close_if_unused(gangs, gang);
    }
}

static void priority_class_changed(struct ledger *ledger, const char *name)
{
    MAP_FOR_EACH (entry, &ledger->gangs.by_key) {
        struct gang *gang = entry->value;
        if (gang->spec && text_equal(gang->spec->priority_class, name))
            rank_members(ledger, gang);
    }
}

static bool is_in_a_gang(const struct pod *pod)
{
    const struct membership *asked = pod->membership;
    if (pod->stand_in || (pod->finished && !asked->spec_key))
        return false;
    return pod->ours || (asked->spec_key && asked->kind == KIND_POD_GROUP);
}

static void count_pod(struct ledger *ledger, const struct pod *pod, int change)
{
    if (!pod->shape->cards.count || pod->finished || pod->stand_in)
        return;
    pod->shape->card_pods += (size_t)change;
    ledger->card_pods += (size_t)change;
    ledger->card_pod_turnover++;
}

static void enter_pod(struct ledger *ledger, struct pod *pod)
{
    const struct membership *asked = pod->membership;
    count_pod(ledger, pod, 1);
    if (is_in_a_gang(pod))
        gangs_join(
            &ledger->gangs,
            gangs_open(&ledger->gangs, asked, ledger_get(ledger, asked->kind, asked->spec_key)),
            pod);
    rank(ledger, pod);
    if (pod->node_name && !pod->finished)
        book(ledger, pod, open_node(ledger, pod->node_name));
}

static struct map *map_for(struct ledger *ledger, struct object *object)
{
    return object->kind == KIND_POD && as_pod(object)->finished ? &ledger->finished
                                                                : &ledger->objects[object->kind];
}

static void enter(struct ledger *ledger, struct object *object)
{
    map_put(map_for(ledger, object), object->key, object);
    if (object->group)
        groups_join(&ledger->groups[object->kind], object->group, &object->in_group);
    if (object->kind == KIND_POD)
        enter_pod(ledger, as_pod(object));
    else if (object->kind == KIND_NODE)
        set_node_spec(ledger, object->name, (struct node_spec *)object);
    else if (object->kind == KIND_CARD_BAN)
        ban_changed(ledger, object);
    else if (object->kind == KIND_QUOTA)
        quota_add(&ledger->quotas, (struct quota *)object);
    else if (object->kind == KIND_QUEUE)
        queue_tree_set_spec(&ledger->gangs.queues, object->name, (struct queue_spec *)object);
    else if (object->kind == KIND_PRIORITY_CLASS)
        priority_class_changed(ledger, object->name);
    else if (kind_is_gang_spec(object->kind))
        set_gang_spec(ledger, object, (struct gang_spec *)object);
}

/* Returns the gang that it has left, which may now be unused; or NULL. */
static struct gang *leave_pod(struct ledger *ledger, struct pod *pod)
{
    struct gang *gang = pod->gang;
    count_pod(ledger, pod, -1);
    unbook(ledger, pod);
    if (gang)
        gangs_leave(&ledger->gangs, pod);
    return gang;
}

/* What points to the object and is kept through a change of version hears only of its end. */
static void forget(struct ledger *ledger, struct object *object)
{
    if (object->kind == KIND_QUEUE)
        queue_tree_set_spec(&ledger->gangs.queues, object->name, NULL);
    else if (object->kind == KIND_PRIORITY_CLASS)
        priority_class_changed(ledger, object->name);
    else if (kind_is_gang_spec(object->kind))
        set_gang_spec(ledger, object, NULL);
}

static struct gang *leave(struct ledger *ledger, struct object *object)
{
    map_remove(map_for(ledger, object), object->key);
    if (object->group)
        groups_leave(&ledger->groups[object->kind], &object->in_group);
    if (object->kind == KIND_NODE)
        set_node_spec(ledger, object->name, NULL);
    else if (object->kind == KIND_CARD_BAN)
        ban_changed(ledger, object);
    else if (object->kind == KIND_QUOTA)
        quota_remove(&ledger->quotas, (struct quota *)object);
    return object->kind == KIND_POD ? leave_pod(ledger, as_pod(object)) : NULL;
}

/* Either may be NULL, but not both. */
static void replace(struct ledger *ledger, struct object *old, struct object *object)
{
    CHECK(old || object);
    enum kind kind = old ? old->kind : object->kind;
    if (kind != KIND_POD)
        ledger->changed[kind] = ++ledger->clock;
    if (kind == KIND_NODE)
        ledger->refits +=
            !old || !object ||
            !node_specs_are_alike((struct node_spec *)old, (struct node_spec *)object);
    struct gang *left = old ? leave(ledger, old) : NULL;
    if (left && as_pod(old)->succeeded && !(object && as_pod(object)->succeeded))
        left->succeeded_gone++;
    if (object)
        enter(ledger, object);
    else
        forget(ledger, old);
    if (left)
        gangs_close_if_unused(&ledger->gangs, left);
    gangs_settle(&ledger->gangs);
    object_free(old);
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
    if (!known)
        return true;
    /* One version can be read twice under different defaults, and must keep its reservation. */
    if (*object->version && text_equal(known->version, object->version) && object->kind == KIND_POD)
        return false;
    if (known->digest != object->digest)
        return true;
    /* What we wrote of a status may have been undone since, with neither change seen. */
    if (object->kind == KIND_POD_GROUP || object->kind == KIND_QUEUE)
        return !text_equal(known->version, object->version);
    if (object->kind != KIND_POD)
        return false;
    /* Writes to an unbound pod name its version, so there every version counts. */
    return as_pod(known)->shape != as_pod(object)->shape ||
           (!as_pod(object)->node_name && !text_equal(known->version, object->version));
}

static struct object *find(const struct ledger *ledger, enum kind kind, const char *key)
{
    struct object *object = ledger_get(ledger, kind, key);
    return object || kind != KIND_POD ? object : map_get(&ledger->finished, key);
}

bool ledger_put(struct ledger *ledger, struct object *object)
{
    if (object->kind == KIND_POD) {
        struct pod *pod = as_pod(object);
        if (pod->finished && !is_in_a_gang(pod)) {
            bool was_known = ledger_remove(ledger, KIND_POD, object->key);
            object_free(object);
            return was_known;
        }
        pod->shape = shape_intern(&ledger->shapes, pod->shape);
        if (!pod->shape->serial)
            pod->shape->serial = ++ledger->shapes_seen;
    }

    struct object *known = find(ledger, object->kind, object->key);
    if (!is_news(known, object)) {
        known->listing = ledger->listing[known->kind];
        object_free(object);
        return false;
    }
    object->listing = ledger->listing[object->kind];
    replace(ledger, known, object);
    return true;
}

bool ledger_remove(struct ledger *ledger, enum kind kind, const char *key)
{
    struct object *known = find(ledger, kind, key);
    if (known)
        replace(ledger, known, NULL);
    return known != NULL;
}

void ledger_reserve(struct ledger *ledger, struct pod *pod, struct node *node, struct grants grants)
{
    CHECK(!pod->node_name);
    struct arena *arena = &pod->booking_arena;
    if (grants.count)
        *arena = arena_tight(0);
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

struct pod *ledger_keep_room(struct ledger *ledger, const struct pod *pod, struct node *node,
                             struct grants grants)
{
    static const struct membership none;
    struct arena arena = {0};
    struct pod *stand_in = arena_alloc(&arena, 1, sizeof *stand_in);
    *stand_in =
        (struct pod){.shape = shape_hold(pod->shape),
                     .membership = &none,
                     .own_priority = pod->own_priority,
                     .priority = INT64_MAX, /* Its gang's place in the order has settled that. */
                     .stand_in = true};
    struct object *object = &stand_in->object;
    object->kind = KIND_POD;
    object->key = object->uid = arena_printf(&arena, "kept for %s", pod->object.key);
    object->ns = arena_strdup(&arena, pod->object.ns);
    object->name = arena_strdup(&arena, pod->object.name);
    object->arena = arena;
    gangs_join(&ledger->gangs, pod->gang, stand_in);
    ledger_hold(ledger, stand_in, node, grants);
    return stand_in;
}

void ledger_drop_stand_in(struct ledger *ledger, struct pod *stand_in)
{
    gangs_close_if_unused(&ledger->gangs, leave_pod(ledger, stand_in));
    gangs_settle(&ledger->gangs);
    object_free(&stand_in->object);
}

void ledger_begin_list(struct ledger *ledger, enum kind kind)
{
    ledger->listing[kind]++;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void add_unlisted(const struct map *objects, uint32_t listing, struct strings *keys,
                         struct arena *arena)
{
    MAP_FOR_EACH (entry, objects) {
        const struct object *object = entry->value;
        if (object->listing != listing)
            keys->items[keys->count++] = arena_strdup(arena, object->key);
    }
}

struct strings ledger_unlisted(const struct ledger *ledger, enum kind kind, struct arena *arena)
{
    const struct map *objects = &ledger->objects[kind];
    struct strings keys = {
        arena_alloc(arena, objects->count + ledger->finished.count, sizeof *keys.items), 0};
    add_unlisted(objects, ledger->listing[kind], &keys, arena);
    if (kind == KIND_POD)
        add_unlisted(&ledger->finished, ledger->listing[kind], &keys, arena);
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

static void remove_all(struct ledger *ledger, struct map *map)
{
    struct map objects = *map;
    *map = (struct map){0};
    MAP_FOR_EACH (entry, &objects)
        replace(ledger, entry->value, NULL);
    map_free(&objects);
}

static void drop_stand_ins(struct ledger *ledger)
{
    for (struct link *link = ledger->held.first, *next; link; link = next) {
        struct pod *pod = CONTAINER_OF(link, struct pod, among_unbound);
        next = link->next;
        if (pod->stand_in && pod->gang)
            ledger_drop_stand_in(ledger, pod);
    }
}

/* The gangs' kinds come last, and go first, so that no gang is left for a queue's end to recount.
 */
void ledger_free(struct ledger *ledger)
{
    drop_stand_ins(ledger);
    remove_all(ledger, &ledger->finished);
    remove_all(ledger, &ledger->objects[KIND_POD]);
    for (enum kind kind = KIND_COUNT; kind-- > 0;) {
        remove_all(ledger, &ledger->objects[kind]);
        groups_free(&ledger->groups[kind]);
    }
    gangs_free(&ledger->gangs);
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

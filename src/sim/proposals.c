#include "sim/proposals.h"

#include <string.h>

#include "base/json_path.h"
#include "base/number.h"
#include "base/words.h"
#include "dialect/kinds.h"
#include "view/report.h"

#define CPU_STEP_MILLI 100
#define BYTES_STEP_MILLI ((wide)64 * MIB * MILLI)
#define NOTCHES_MAX INT32_MAX
#define NODE_CHANGES_MAX 4 /* Of each kind; a cluster may have a thousand taints or cordons. */
#define USER_PRIORITY_MAX 1000000000

struct proposing {
    const struct rehearsal *rehearsal;
    const struct ledger *ledger;
    const struct archive *archive;
    const struct pod *pod;
    struct arena *arena;
    change_vec changes;
};

static bool is_cordoned(const struct node_spec *node)
{
    for (size_t i = 0; i < node->taints.count; i++) {
        if (node->taints.items[i].implied && text_equal(node->taints.items[i].key, TAINT_CORDONED))
            return true;
    }
    return false;
}

static bool is_of_use(const struct object *object, const char *ns)
{
    if (object->kind == KIND_NODE)
        return is_cordoned((const struct node_spec *)object);
    if (object->kind == KIND_POD)
        return text_equal(object->ns, ns) && !((const struct pod *)object)->node_name;
    return object->kind == KIND_QUOTA || object->kind == KIND_QUEUE ||
           (kind_is_group(object->kind) && text_equal(object->ns, ns));
}

void archive_offer(struct archive *archive, const char *ns, const struct value *value,
                   const struct object *decoded)
{
    if (!is_of_use(decoded, ns))
        return;
    const struct kind_info *info = &kinds[decoded->kind];
    json_t *copy = json_copy_object(value);
    json_default_text(copy, "apiVersion", info->api_version); /* The items of a list lack both. */
    json_default_text(copy, "kind", info->name);
    json_object_del(json_at(copy, "metadata"), "managedFields");
    json_t **kept = &archive->by_key[decoded->kind];
    *kept = *kept ? *kept : json_object();
    json_object_set_new(*kept, decoded->key, copy);
}

json_t *archive_get(const struct archive *archive, enum kind kind, const char *key)
{
    return key ? json_object_get(archive->by_key[kind], key) : NULL;
}

void archive_free(struct archive *archive)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        json_decref(archive->by_key[kind]);
}

static void add(struct proposing *proposing, struct change change)
{
    change.notches = change.scale.step || change.names.items ? change.notches : 1;
    if (change.notches <= 0)
        return;
    json_incref(change.object);
    VEC_PUSH(&proposing->changes, change);
}

static wide step_of(const char *resource)
{
    if (text_equal(resource, RESOURCE_CPU))
        return CPU_STEP_MILLI;
    return resource_is_bytes(resource) ? BYTES_STEP_MILLI : MILLI;
}

/* It stops one step above nothing. */
static struct change dial_down(enum change_kind kind, const char *resource, wide present)
{
    wide step = step_of(resource);
    return (struct change){kind, (int64_t)((present + step - 1) / step) - 1,
                           .scale = {resource, present, -step}};
}

static void note_requests(json_t *resources, void *context)
{
    json_t *most = context;
    json_t *asked = json_object();
    json_object_update(asked, json_object_get(resources, "limits"));
    json_object_update(asked, json_object_get(resources, "requests"));
    const char *resource;
    json_t *amount;
    json_object_foreach (asked, resource, amount) {
        if (quantity_of(amount) > quantity_of(json_object_get(most, resource)))
            json_object_set(most, resource, amount);
    }
    json_decref(asked);
}

static int64_t largest_card(const struct proposing *proposing)
{
    int64_t largest = 0;
    for (struct node **node = nodes_by_name(proposing->ledger, proposing->arena); *node; node++) {
        const struct node_spec *spec = (*node)->spec;
        for (const struct card *card = spec->cards; card < spec->cards + spec->card_count; card++)
            largest = max64(largest, card->family == proposing->pod->shape->family
                                         ? card->capacity.memory_mib
                                         : 0);
    }
    return largest;
}

static void propose_slice(struct proposing *proposing, const json_t *asked)
{
    const struct family *family = proposing->pod->shape->asked_as;
    const struct vendor *vendor = family ? vendor_of(family) : NULL;
    if (!vendor || !vendor->memory || vendor->default_memory_mib ||
        json_object_get(asked, vendor->memory) ||
        json_object_get(asked, text_or(vendor->memory_percent, "")))
        return;
    wide whole = (wide)(largest_card(proposing) / vendor->memory_factor) * MILLI;
    struct change change = dial_down(CHANGE_REQUEST, vendor->memory, whole);
    change.beside = family->resource;
    add(proposing, change);
}

static bool is_offered(const struct proposing *proposing, const char *resource)
{
    for (struct node **node = nodes_by_name(proposing->ledger, proposing->arena); *node; node++) {
        if (resources_get((*node)->spec->allocatable, resource) > 0)
            return true;
    }
    return false;
}

/* What no node has is most often misspelt, and no smaller amount of it would help. */
static struct change ask_for_less(const struct proposing *proposing, const char *resource,
                                  wide present)
{
    bool is_of_nodes = resources_get(proposing->pod->shape->requests, resource) > 0;
    if (is_of_nodes && present > 0 && !is_offered(proposing, resource))
        return (struct change){CHANGE_REQUEST, 1, .scale = {resource, present, -present}};
    return dial_down(CHANGE_REQUEST, resource, present);
}

static void propose_requests(struct proposing *proposing)
{
    json_t *most = json_object();
    resources_visit(proposing->rehearsal, note_requests, most);
    const char *resource;
    json_t *amount;
    json_object_foreach (most, resource, amount) {
        add(proposing,
            ask_for_less(proposing, arena_strdup(proposing->arena, resource), quantity_of(amount)));
    }
    propose_slice(proposing, most);
    json_decref(most);
    if (proposing->rehearsal->goal == GOAL_GANG_STARTS)
        add(proposing,
            dial_down(CHANGE_MINIMUM, RESOURCE_PODS, (wide)proposing->pod->gang->least * MILLI));
}

struct sighting {
    const char *const *path;
    bool is_there;
};

static void look_for_field(json_t *template, void *context)
{
    struct sighting *sighting = context;
    for (const char *const *key = sighting->path; *key; key++)
        template = json_object_get(template, *key);
    sighting->is_there |= template != NULL;
}

static void propose_dropping(struct proposing *proposing, struct change change)
{
    struct sighting sighting = {.path = change.path};
    templates_visit(proposing->rehearsal, look_for_field, &sighting);
    change.kind = CHANGE_FIELD;
    if (sighting.is_there)
        add(proposing, change);
}

static void propose_fewer_rules(struct proposing *proposing)
{
    static const struct change rules[] = {
        {.path = {"spec", "schedulingGates"}, .step.words = "remove its schedulingGates"},
        {.path = {"spec", "affinity", "nodeAffinity"}, .step.words = "drop its node affinity"},
        {.path = {"spec", "affinity", "podAffinity"}, .step.words = "drop its pod affinity"},
        {.path = {"spec", "affinity", "podAntiAffinity"},
         .step.words = "drop its pod anti-affinity"},
        {.path = {"spec", "topologySpreadConstraints"},
         .step.words = "drop its topologySpreadConstraints"},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        propose_dropping(proposing, rules[i]);
    struct selector labels = proposing->pod->shape->node_labels;
    for (size_t i = 0; i < labels.count; i++) {
        const char *key = arena_strdup(proposing->arena, labels.items[i].key);
        const char *words = arena_printf(proposing->arena, "drop %s from its nodeSelector", key);
        propose_dropping(
            proposing, (struct change){.path = {"spec", "nodeSelector", key}, .step.words = words});
    }
}

static void propose_any_card(struct proposing *proposing)
{
    if (!proposing->pod->shape->asked_as)
        return;
    const struct vendor *vendor = vendor_of(proposing->pod->shape->asked_as);
    const char *const keys[] = {vendor->use_types, vendor->avoid_types, vendor->use_ids,
                                vendor->avoid_ids, vendor->numa_bind,   vendor->modes};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!keys[i])
            continue;
        const char *words = arena_printf(proposing->arena, "drop its annotation %s", keys[i]);
        propose_dropping(proposing, (struct change){.path = {"metadata", "annotations", keys[i]},
                                                    .step.words = words});
    }
}

static void propose_scheduler(struct proposing *proposing)
{
    const char *name = proposing->rehearsal->sched->options.scheduler_names.items[0];
    if (!proposing->pod->ours)
        add(proposing,
            (struct change){
                CHANGE_FIELD, .path = {"spec", "schedulerName"}, .value = json_printable(name),
                .step.words = arena_printf(proposing->arena, "set schedulerName: %s", name)});
}

static void propose_toleration(struct proposing *proposing, const struct taint *taint,
                               struct map *proposed)
{
    bool is_passing = text_starts_with(taint->key, "node.kubernetes.io/");
    if (is_passing || taint->effect == EFFECT_PREFER_NO_SCHEDULE ||
        taint_is_tolerated(taint, proposing->pod->shape->tolerations) ||
        map_get(proposed, taint->key) || proposed->count == NODE_CHANGES_MAX)
        return;
    map_put(proposed, taint->key, proposing);
    json_t *toleration =
        json_pack("{s:o, s:s}", "key", json_printable(taint->key), "operator", "Exists");
    const char *words = arena_printf(proposing->arena,
                                     "add the toleration {key: %s, operator: Exists}", taint->key);
    add(proposing, (struct change){CHANGE_TOLERATION, .value = toleration, .step.words = words});
}

static const char *command_for(struct arena *arena, const char *start, const char *name)
{
    struct buf command = {0};
    buf_append_text(&command, start);
    buf_append_word(&command, name);
    const char *kept = arena_strdup(arena, buf_text(&command));
    buf_free(&command);
    return kept;
}

/* The node controller takes its taint away once the node is uncordoned. */
static void propose_uncordon(struct proposing *proposing, const char *name, json_t *node)
{
    json_t *taints = json_at(node, "spec.taints");
    for (size_t i = json_array_size(taints); i-- > 0;) {
        if (text_equal(json_text_at(json_array_get(taints, i), "key"), TAINT_CORDONED))
            json_array_remove(taints, i);
    }
    const struct step step = {arena_printf(proposing->arena, "uncordon node %s", name),
                              command_for(proposing->arena, "kubectl uncordon", name)};
    add(proposing, (struct change){CHANGE_OBJECT, .path = {"spec", "unschedulable"},
                                   .value = json_false(), node, KIND_NODE, .step = step});
}

static void propose_nodes(struct proposing *proposing)
{
    const struct family *family = proposing->pod->shape->family;
    struct map tolerated = {0};
    size_t uncordoned = 0;
    for (struct node **node = nodes_by_name(proposing->ledger, proposing->arena); *node; node++) {
        const struct node_spec *spec = (*node)->spec;
        json_t *cordoned = archive_get(proposing->archive, KIND_NODE, spec->object.key);
        if (family && !node_stock(spec, family))
            continue;
        for (size_t i = 0; i < spec->taints.count; i++)
            propose_toleration(proposing, &spec->taints.items[i], &tolerated);
        if (cordoned && uncordoned++ < NODE_CHANGES_MAX)
            propose_uncordon(proposing, (*node)->name, cordoned);
    }
    map_free(&tolerated);
}

/* `change` has its object and path. It goes as far as the whole cluster could want. */
static void propose_raising(struct proposing *proposing, struct change change, wide present,
                            wide step)
{
    const struct gangs *gangs = &proposing->ledger->gangs;
    const char *resource = change.scale.resource;
    wide wanted =
        gangs->queues.root ? tally_get(&gangs->queues.root->books[BOOK_WANTED], resource) : 0;
    wide reach = wide_max(tally_get(&gangs->cluster, resource), wanted);
    change.kind = CHANGE_OBJECT;
    change.scale = (struct scale){resource, present, step};
    change.notches = (int64_t)wide_min(NOTCHES_MAX, reach / step + 1);
    add(proposing, change);
}

static void propose_quota(struct proposing *proposing, json_t *quota, const char *resource)
{
    if (!resource)
        return;
    const char *key = arena_printf(proposing->arena, "limits.%s", resource);
    wide present = quantity_of(json_object_get(json_at(quota, "spec.hard"), key));
    const struct change change = {.scale.resource = resource,
                                  .path = {"spec", "hard", key},
                                  .object = quota,
                                  KIND_QUOTA,
                                  .step.words =
                                      arena_printf(proposing->arena, "raise %s in quota %s", key,
                                                   json_text_at(quota, "metadata.name"))};
    if (present >= 0)
        propose_raising(proposing, change, present, MILLI);
}

static void propose_quotas(struct proposing *proposing)
{
    const struct family *family = proposing->pod->shape->family;
    const char *key;
    json_t *quota;
    json_object_foreach (proposing->archive->by_key[KIND_QUOTA], key, quota) {
        if (!family ||
            !text_equal(json_text_at(quota, "metadata.namespace"), proposing->pod->object.ns))
            continue;
        propose_quota(proposing, quota, vendor_of(family)->memory);
        propose_quota(proposing, quota, vendor_of(family)->cores);
    }
}

static void propose_caps(struct proposing *proposing, const struct queue *queue, json_t *object)
{
    const struct family *family = proposing->pod->shape->family;
    struct amounts caps = queue->spec->capability;
    for (const struct amount *cap = caps.items; cap < caps.items + caps.count; cap++) {
        const char *resource = arena_strdup(proposing->arena, cap->resource);
        bool counts_fractions = family && text_equal(resource, family->charged_as);
        const struct change change = {
            .scale.resource = resource,
            .path = {"spec", "capability", resource},
            .object = object,
            KIND_QUEUE,
            .step.words = arena_printf(proposing->arena, "raise queue %s's capability of %s",
                                       queue->name, resource)};
        propose_raising(proposing, change, cap->milli, counts_fractions ? 1 : step_of(resource));
    }
}

static void propose_for_queue(struct proposing *proposing, const struct queue *queue,
                              json_t *object)
{
    struct arena *arena = proposing->arena;
    struct change change = {CHANGE_OBJECT, .object = object, KIND_QUEUE};
    propose_caps(proposing, queue, object);
    if (queue->spec->closed) {
        change.path[0] = "status";
        change.path[1] = "state";
        change.value = json_string("Open");
        change.step = (struct step){arena_printf(arena, "open queue %s", queue->name),
                                    command_for(arena, "allot queue operate -a open", queue->name)};
        add(proposing, change);
    }
    if (queue->spec->fifo) {
        change.path[0] = "spec";
        change.path[1] = "dequeueStrategy";
        change.value = json_string("traverse");
        change.step = (struct step){
            .words = arena_printf(arena, "let later work pass in queue %s", queue->name)};
        add(proposing, change);
    }
}

static void propose_new_queue(struct proposing *proposing, const char *name)
{
    json_t *object = json_pack("{s:{s:o}}", "metadata", "name", json_printable(name));
    const struct step step = {arena_printf(proposing->arena, "create queue %s", name),
                              command_for(proposing->arena, "allot queue create", name)};
    add(proposing, (struct change){CHANGE_OBJECT, .path = {"spec", "weight"},
                                   .value = json_integer(1), object, KIND_QUEUE, .step = step});
    json_decref(object);
}

static void propose_queues(struct proposing *proposing)
{
    for (const struct queue *queue = queue_of(proposing->pod); queue; queue = queue->parent) {
        json_t *object = archive_get(proposing->archive, KIND_QUEUE, queue->name);
        if (object)
            propose_for_queue(proposing, queue, object);
        else if (queue->fault && !queue->exists && !queue->children.count)
            propose_new_queue(proposing, queue->name);
    }
}

static int by_value(const void *left, const void *right)
{
    const struct priority_class *a = *(const struct priority_class *const *)left;
    const struct priority_class *b = *(const struct priority_class *const *)right;
    int order = compare64(a->value, b->value);
    return order ? order : strcmp(a->object.name, b->object.name);
}

static void propose_priority(struct proposing *proposing)
{
    VEC(const struct priority_class *) higher = {0};
    MAP_FOR_EACH (entry, &proposing->ledger->objects[KIND_PRIORITY_CLASS]) {
        const struct priority_class *class = entry->value;
        if (class->value > proposing->pod->priority && class->value <= USER_PRIORITY_MAX)
            VEC_PUSH(&higher, class);
    }
    VEC_SORT(&higher, by_value);
    struct strings names = {arena_alloc(proposing->arena, higher.count, sizeof *names.items), 0};
    for (; names.count < higher.count; names.count++)
        names.items[names.count] =
            arena_strdup(proposing->arena, higher.items[names.count]->object.name);
    if (names.count)
        add(proposing, (struct change){CHANGE_PRIORITY, (int64_t)names.count, .names = names});
    VEC_FREE(&higher);
}

/* In the order in which a combination would rather keep them. */
change_vec propose_changes(const struct rehearsal *rehearsal, const struct archive *archive,
                           struct strings endings)
{
    struct proposing proposing = {rehearsal, &rehearsal->sched->ledger, archive,
                                  rehearsal_pod(rehearsal, rehearsal->lead),
                                  .arena = rehearsal->arena};
    propose_scheduler(&proposing);
    propose_fewer_rules(&proposing);
    propose_any_card(&proposing);
    propose_requests(&proposing);
    propose_nodes(&proposing);
    propose_quotas(&proposing);
    propose_queues(&proposing);
    if (endings.count)
        add(&proposing, (struct change){CHANGE_ENDING, (int64_t)endings.count, .names = endings});
    propose_priority(&proposing);
    return proposing.changes;
}

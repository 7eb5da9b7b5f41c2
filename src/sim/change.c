#include "sim/change.h"

#include <string.h>

#include "base/json_path.h"
#include "base/words.h"
#include "dialect/kinds.h"
#include "dialect/membership.h"

#define PODS_NAMED_MAX 4

/* Where a change has no amount to compare, what it costs its owner or others. */
#define SIZE_OF_WAITING 0.5
#define SIZE_OF_A_RULE 0.5
#define SIZE_OF_ASKING 0.3 /* Someone else, such as an operator. */
#define SIZE_OF_A_SWITCH 0.3
#define SIZE_OF_JUMPING 0.95

static void visit_below(json_t *tree, template_visitor *visit, void *context)
{
    if (json_is_array(json_at(tree, "spec.containers"))) {
        visit(tree, context);
        return;
    }
    static const char *const ways[] = {"spec.template", "template"};
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (json_at(tree, ways[i]))
            visit_below(json_at(tree, ways[i]), visit, context);
    }
    const json_t *tasks = json_at(tree, "spec.tasks");
    for (size_t i = 0; i < json_array_size(tasks); i++)
        visit_below(json_array_get(tasks, i), visit, context);
}

void templates_visit(const struct rehearsal *rehearsal, template_visitor *visit, void *context)
{
    for (size_t i = 0; i < rehearsal->papers.count; i++)
        visit_below(rehearsal->papers.items[i].manifest, visit, context);
}

struct visit {
    template_visitor *visit;
    void *context;
};

static void visit_containers(json_t *template, void *context)
{
    static const char *const lists[] = {"spec.initContainers", "spec.containers"};
    const struct visit *visit = context;
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        const json_t *containers = json_at(template, lists[list]);
        for (size_t i = 0; i < json_array_size(containers); i++)
            visit->visit(json_at(json_array_get(containers, i), "resources"), visit->context);
    }
}

void resources_visit(const struct rehearsal *rehearsal, template_visitor *visit, void *context)
{
    templates_visit(rehearsal, visit_containers, &(struct visit){visit, context});
}

wide quantity_of(const json_t *value)
{
    struct quantity quantity;
    if (json_is_number(value))
        return json_number_value(value) < INT32_MAX ? (wide)(json_number_value(value) * MILLI)
                                                    : (wide)json_integer_value(value) * MILLI;
    const char *text = json_string_value(value);
    return text && quantity_parse(text, IN_MILLI, &quantity) ? quantity.amount : -1;
}

static wide change_amount(const struct change *change)
{
    const struct scale *scale = &change->scale;
    wide size = scale->step < 0 ? -scale->step : scale->step;
    CHECK(size > 0); /* A switch has no amount. */
    wide start = (scale->present + (scale->step < 0 ? size - 1 : 0)) / size * size;
    return start + scale->step * change->notch;
}

static const char *spell(const struct change *change, wide milli, struct arena *arena)
{
    struct buf text = {0};
    amount_format(&text, change->scale.resource, milli);
    const char *kept = arena_strdup(arena, buf_text(&text));
    buf_free(&text);
    return kept;
}

static json_t *amount_json(const struct change *change)
{
    struct arena arena = {0};
    json_t *text = json_string(spell(change, change_amount(change), &arena));
    arena_free(&arena);
    return text;
}

/* Consumes `value`; NULL takes away what is there. */
static void set_path(json_t *tree, const char *const *path, json_t *value)
{
    for (; path[1]; path++)
        tree = value ? json_open_object(tree, *path) : json_object_get(tree, *path);
    if (value)
        json_object_set_new(tree, *path, value);
    else
        json_object_del(tree, *path);
}

static void cap_request(json_t *resources, void *context)
{
    static const char *const lists[] = {"limits", "requests"};
    const struct change *change = context;
    const char *resource = change->scale.resource;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_t *list = json_object_get(resources, lists[i]);
        const json_t *present = json_object_get(list, resource);
        bool is_added = !present && change->beside && json_object_get(list, change->beside);
        if (is_added || quantity_of(present) > change_amount(change))
            json_object_set_new(list, resource, amount_json(change));
    }
}

static void lower_annotated_minimum(json_t *object, void *context)
{
    json_t *annotations = json_at(object, "metadata.annotations");
    if (json_object_get(annotations, MINIMUM_ANNOTATION))
        json_object_set_new(annotations, MINIMUM_ANNOTATION, amount_json(context));
}

static bool is_group(const json_t *manifest)
{
    return text_equal(json_text_at(manifest, "kind"), kinds[KIND_POD_GROUP].name);
}

static bool is_volcano_job(const json_t *manifest)
{
    return json_at(manifest, "spec.tasks") != NULL;
}

static void lower_minimum(json_t *manifest, struct change *change)
{
    json_int_t least = (json_int_t)(change_amount(change) / MILLI);
    if (is_group(manifest) || is_volcano_job(manifest))
        json_object_set_new(json_at(manifest, "spec"),
                            is_group(manifest) ? "minMember" : "minAvailable", json_integer(least));
    lower_annotated_minimum(manifest, change);
}

static void set_class(json_t *object, void *context)
{
    const struct change *change = context;
    json_t *spec = json_at(object, "spec");
    json_object_set_new(spec, "priorityClassName",
                        json_string(change->names.items[change->notch - 1]));
    /* The API server fills these in from the class. */
    json_object_del(spec, "priority");
    json_object_del(spec, "preemptionPolicy");
}

static void edit_template(json_t *template, void *context)
{
    const struct change *change = context;
    if (change->kind == CHANGE_MINIMUM)
        lower_annotated_minimum(template, context);
    else if (change->kind == CHANGE_FIELD)
        set_path(template, change->path, json_incref(change->value));
    else if (change->kind == CHANGE_TOLERATION)
        json_array_append(json_open_array(json_at(template, "spec"), "tolerations"), change->value);
    else if (change->kind == CHANGE_PRIORITY)
        set_class(template, context);
}

static void edit_papers(struct change change, const struct rehearsal *rehearsal)
{
    if (change.kind == CHANGE_REQUEST)
        resources_visit(rehearsal, cap_request, &change);
    templates_visit(rehearsal, edit_template, &change);
    for (size_t i = 0; i < rehearsal->papers.count; i++) {
        json_t *manifest = rehearsal->papers.items[i].manifest;
        if (change.kind == CHANGE_MINIMUM)
            lower_minimum(manifest, &change);
        if (change.kind == CHANGE_PRIORITY && (is_group(manifest) || is_volcano_job(manifest)))
            set_class(manifest, &change);
    }
}

static json_t *new_value(const struct change *change)
{
    return change->value ? json_incref(change->value) : amount_json(change);
}

/* Changes to one object share its tree, and so add up. */
bool change_apply(const struct change *change, struct rehearsal *rehearsal)
{
    if (!change->notch)
        return false;
    if (change->kind == CHANGE_OBJECT) {
        set_path(change->object, change->path, new_value(change));
        rehearsal_put(rehearsal, change->object_kind, change->object);
    } else if (change->kind == CHANGE_ENDING) {
        for (int64_t i = 0; i < change->notch; i++)
            rehearsal_end_pod(rehearsal, change->names.items[i]);
    } else {
        edit_papers(*change, rehearsal);
    }
    return change->kind < CHANGE_OBJECT;
}

static const char *patch_command(const struct change *change, struct arena *arena)
{
    const struct kind_info *info = &kinds[change->object_kind];
    json_t *patch = json_object();
    set_path(patch, change->path, new_value(change));
    char *patch_text = json_to_text_new(patch);
    struct buf command = {0};
    buf_printf(&command, "kubectl patch %s", info->resource);
    if (strchr(info->api_version, '/'))
        buf_printf(&command, ".%.*s", (int)strcspn(info->api_version, "/"), info->api_version);
    buf_append_word(&command, json_text_at(change->object, "metadata.name"));
    if (info->namespaced) {
        buf_append_word(&command, "-n");
        buf_append_word(&command, json_text_at(change->object, "metadata.namespace"));
    }
    buf_append_text(&command, " --type merge -p");
    buf_append_word(&command, patch_text);
    const char *kept = arena_strdup(arena, buf_text(&command));
    buf_free(&command);
    free(patch_text);
    return kept;
}

static const char *describe_ending(const struct change *change, const struct rehearsal *rehearsal)
{
    size_t count = (size_t)change->notch;
    size_t named = count <= PODS_NAMED_MAX ? count : PODS_NAMED_MAX - 1;
    struct buf list = {0};
    for (size_t i = 0; i < named; i++) {
        const struct pod *pod = ledger_pod(&rehearsal->sched->ledger, change->names.items[i]);
        buf_separate(&list, i + 1 == count ? " and " : ", ");
        buf_printf(&list, "%s/%s", pod->object.ns, pod->object.name);
    }
    if (named < count)
        buf_printf(&list, " and %zu more pods", count - named);
    const char *words = arena_printf(rehearsal->arena, "wait until %s %s", buf_text(&list),
                                     count == 1 ? "ends" : "end");
    buf_free(&list);
    return words;
}

static const char *describe_dial(const struct change *change, struct arena *arena)
{
    const char *resource = change->scale.resource;
    const char *from = spell(change, change->scale.present, arena);
    const char *to = spell(change, change_amount(change), arena);
    if (change->kind == CHANGE_MINIMUM)
        return arena_printf(arena, "lower the gang's minimum from %s to %s", from, to);
    if (change->beside)
        return arena_printf(arena, "ask for a slice with %s: %s, not for whole cards", resource,
                            to);
    if (change->kind == CHANGE_REQUEST && !change_amount(change))
        return arena_printf(arena, "drop its request for %s, which no node has", resource);
    if (change->kind == CHANGE_REQUEST)
        return arena_printf(arena, "lower %s from %s to %s", resource, from, to);
    return arena_printf(arena, "%s from %s to %s", change->step.words, from, to);
}

struct step change_describe(const struct change *change, const struct rehearsal *rehearsal)
{
    struct arena *arena = rehearsal->arena;
    struct step step = change->step;
    if (change->scale.step)
        step.words = describe_dial(change, arena);
    else if (change->kind == CHANGE_ENDING)
        step.words = describe_ending(change, rehearsal);
    else if (change->kind == CHANGE_PRIORITY)
        step.words = arena_printf(arena, "set priorityClassName: %s",
                                  change->names.items[change->notch - 1]);
    if (change->kind == CHANGE_OBJECT && !step.command)
        step.command = patch_command(change, arena);
    return step;
}

double change_size(const struct change *change)
{
    if (change->kind == CHANGE_ENDING)
        return 1 - SIZE_OF_WAITING / (double)change->notch;
    if (change->kind == CHANGE_PRIORITY)
        return SIZE_OF_JUMPING;
    double asking = change->kind == CHANGE_OBJECT ? SIZE_OF_ASKING : 0;
    if (!change->scale.step)
        return change->kind == CHANGE_OBJECT ? asking + SIZE_OF_A_SWITCH : SIZE_OF_A_RULE;
    wide present = change->scale.present;
    wide amount = change_amount(change);
    return asking + 1 - (double)wide_min(present, amount) / (double)wide_max(present, amount);
}

void changes_free(change_vec *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        json_decref(changes->items[i].value);
        json_decref(changes->items[i].object);
    }
    VEC_FREE(changes);
}

#include "sim/input.h"

#include "base/err.h"
#include "dialect/pod.h"
#include "model/gang.h"

#define CLUSTER_CRITICAL_PRIORITY 2000000000
#define NODE_CRITICAL_PRIORITY 2000001000

/* Returns the printable message, or NULL if it was said before. */
static const char *note(struct input *input, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

static const char *note(struct input *input, const char *format, va_list arguments)
{
    struct buf text = {0};
    struct buf printable = {0};
    buf_vprintf(&text, format, arguments);
    buf_append_printable(&printable, buf_text(&text));
    char *message = NULL;
    if (!map_get(&input->noted, buf_text(&printable))) {
        message = arena_strdup(&input->arena, buf_text(&printable));
        map_put(&input->noted, message, message);
    }
    buf_free(&text);
    buf_free(&printable);
    return message;
}

void input_error(struct input *input, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = note(input, format, arguments);
    va_end(arguments);
    if (message)
        VEC_PUSH(&input->errors, message);
}

void input_warn(struct input *input, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = note(input, format, arguments);
    va_end(arguments);
    if (message)
        VEC_PUSH(&input->warnings, message);
}

/* The number that a map holds for `key`, made as 0 if there is none. */
static int64_t *number_at(struct input *input, struct map *map, const char *key)
{
    int64_t *number = map_get(map, key);
    if (!number) {
        number = arena_alloc(&input->arena, 1, sizeof *number);
        map_put(map, arena_strdup(&input->arena, key), number);
    }
    return number;
}

void input_add_object(struct input *input, struct object *object)
{
    VEC_PUSH(&input->objects, object);
}

void input_add_pod(struct input *input, struct input_pod pod)
{
    const struct object *object = &pod.pod->object;
    pod.pod->shape = shape_intern(&input->shapes, pod.pod->shape);
    const int64_t *place = map_get(&input->pod_places, object->key);
    if (!place) {
        *number_at(input, &input->pod_places, object->key) = (int64_t)input->pods.count;
        VEC_PUSH(&input->pods, pod);
        return;
    }
    input_warn(input, "%s %s%s%s is given more than once; the last counts",
               pod.from_template ? "workload" : "Pod", pod.from_template ? pod.owner : object->ns,
               pod.from_template ? "" : "/", pod.from_template ? "" : object->name);
    object_free(&input->pods.items[*place].pod->object);
    input->pods.items[*place] = pod;
}

void input_add_priority(struct input *input, const char *name, struct priority_class class)
{
    map_put(&input->priorities, arena_strdup(&input->arena, name),
            arena_copy(&input->arena, &class, 1, sizeof class));
}

static void resolve_priority(struct input *input, const struct input_pod *pod)
{
    const struct priority_class *class = map_get(&input->priorities, pod->priority_class);
    if (class) {
        pod->pod->priority = pod->pod->own_priority = class->value;
        pod->pod->may_preempt &= class->may_preempt;
    } else if (*pod->priority_class) {
        input_warn(input, "PriorityClass %s is not in the input, so its pods get priority 0",
                   text_excerpt(pod->priority_class).text);
    }
}

/* The implied claims go first, so that any real one of the same name replaces them. */
static void resolve_claims(struct input *input)
{
    const char *default_class = "";
    for (size_t i = 0; i < input->objects.count; i++) {
        struct object *object = input->objects.items[i];
        if (object->kind == KIND_STORAGE_CLASS && ((struct storage_class *)object)->is_default)
            default_class = object->name;
        VEC_PUSH(&input->implied, object);
    }
    input->objects.count = 0;
    for (size_t i = 0; i < input->implied.count; i++) {
        struct object *object = input->implied.items[i];
        if (object->kind == KIND_CLAIM && ((struct claim *)object)->wants_default_class)
            ((struct claim *)object)->terms.class_name =
                arena_strdup(&object->arena, default_class);
        input_add_object(input, object);
    }
    VEC_FREE(&input->implied);
}

/* A dump holds both a Deployment and its pods. Only the replicas that it lacks are new. */
static void drop_existing_replicas(struct input *input)
{
    struct map existing = {0};
    for (size_t i = 0; i < input->pods.count; i++) {
        const struct input_pod *pod = &input->pods.items[i];
        if (pod->owner && !pod->from_template && !pod->pod->finished && !pod->pod->terminating)
            ++*number_at(input, &existing, pod->owner);
    }
    for (size_t i = 0; i < input->pods.count; i++) {
        struct input_pod *pod = &input->pods.items[i];
        int64_t *left = pod->from_template ? map_get(&existing, pod->owner) : NULL;
        if (left && *left > 0) {
            --*left;
            object_free(&pod->pod->object);
            pod->pod = NULL;
        }
    }
    map_free(&existing);
}

/* A pod of a dump has a UID for its key, and an implied one has its namespace and name. */
static void drop_existing_namesakes(struct input *input)
{
    for (size_t i = 0; i < input->pods.count; i++) {
        const struct input_pod *real = &input->pods.items[i];
        if (!real->pod || real->is_implied)
            continue;
        char *key = text_printf("%s/%s", real->pod->object.ns, real->pod->object.name);
        const int64_t *place = map_get(&input->pod_places, key);
        struct input_pod *implied = place ? &input->pods.items[*place] : NULL;
        if (implied && implied->is_implied) {
            object_free((struct object *)implied->pod);
            implied->pod = NULL;
        }
        free(key);
    }
}

static void follow_elder(struct pod *pod, const struct pod *elder)
{
    struct arena *arena = &pod->object.arena;
    const struct membership copy = membership_copy(*elder->membership, arena);
    pod->membership = arena_copy(arena, &copy, 1, sizeof copy);
    pod->role = arena_strdup(arena, elder->role);
}

/* The rest belong to the same ReplicaSet as those, and so to the same gang. */
static void join_existing_replicas(struct input *input)
{
    struct map elders = {0};
    for (size_t i = 0; i < input->pods.count; i++) {
        const struct input_pod *pod = &input->pods.items[i];
        if (pod->pod && pod->owner && !pod->from_template && !pod->pod->terminating)
            map_put(&elders, pod->owner, pod->pod);
    }
    for (size_t i = 0; i < input->pods.count; i++) {
        const struct input_pod *pod = &input->pods.items[i];
        const struct pod *elder =
            pod->pod && pod->from_template ? map_get(&elders, pod->owner) : NULL;
        if (elder)
            follow_elder(pod->pod, elder);
    }
    map_free(&elders);
}

static void doubt_unknown_nodes(struct input *input)
{
    struct map nodes = {0};
    for (size_t i = 0; i < input->objects.count; i++) {
        if (input->objects.items[i]->kind == KIND_NODE)
            map_put(&nodes, input->objects.items[i]->name, input->objects.items[i]);
    }
    for (size_t i = 0; i < input->pods.count; i++) {
        const struct pod *pod = input->pods.items[i].pod;
        if (pod && pod->node_name && !pod->finished && !map_get(&nodes, pod->node_name))
            input_warn(input, "Node %s has pods, but is not in the input", pod->node_name);
    }
    map_free(&nodes);
}

void input_resolve(struct input *input)
{
    input_add_priority(input, CLUSTER_CRITICAL_CLASS,
                       (struct priority_class){.value = CLUSTER_CRITICAL_PRIORITY, true});
    input_add_priority(input, NODE_CRITICAL_CLASS,
                       (struct priority_class){.value = NODE_CRITICAL_PRIORITY, true});
    for (size_t i = 0; i < input->pods.count; i++) {
        if (input->pods.items[i].priority_class)
            resolve_priority(input, &input->pods.items[i]);
    }
    drop_existing_replicas(input);
    drop_existing_namesakes(input);
    join_existing_replicas(input);
    resolve_claims(input);
    doubt_unknown_nodes(input);

    /* The shapes go on to the ledger's own table. */
    MAP_FOR_EACH (entry, &input->shapes)
        ((struct shape *)entry->value)->table = NULL;
    map_free(&input->shapes);
}

void input_free(struct input *input)
{
    CHECK(!input->implied.count); /* It has been resolved. */
    for (size_t i = 0; i < input->objects.count; i++)
        object_free(input->objects.items[i]);
    for (size_t i = 0; i < input->pods.count; i++)
        object_free((struct object *)input->pods.items[i].pod);
    VEC_FREE(&input->objects);
    VEC_FREE(&input->pods);
    VEC_FREE(&input->errors);
    VEC_FREE(&input->warnings);
    map_free(&input->pod_places);
    map_free(&input->shapes);
    glossary_shelf_free(&input->glossaries);
    map_free(&input->priorities);
    map_free(&input->noted);
    arena_free(&input->arena);
}

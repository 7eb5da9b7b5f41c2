#include "dialect/hami_webhook.h"

#include <string.h>

#include "dialect/containers.h"

#define PRIORITY_ENV "CUDA_TASK_PRIORITY"
#define CORE_POLICY_ENV "GPU_CORE_UTILIZATION_POLICY"

/* One container, with copies of the two fields that may change. */
struct edit {
    const struct container *container;
    json_t *resources, *env;
};

static bool asks_for_cards(const struct shape *shape)
{
    return shape->family || shape->refusal;
}

/* Whether it asks in gpushare's or Volcano's words. */
static bool is_foreign(const struct shape *shape)
{
    return shape->family && vendor_of(shape->asked_as)->protocol != PROTOCOL_HAMI;
}

static bool names_a_scheduler(const struct webhook_rules *rules, const struct value *spec)
{
    const char *name = value_get_text(spec, "schedulerName");
    return !text_empty(name) &&
           !(rules->overwrites_default && text_equal(name, "default-scheduler"));
}

bool webhook_concerns(const struct webhook_rules *rules, const struct value *value,
                      const struct pod *pod)
{
    if (text_equal(labels_get(pod->labels, "hami.io/webhook"), "ignore") ||
        text_equal(labels_get(pod->labels, "app.kubernetes.io/name"), "allot") ||
        (is_foreign(pod->shape) && !rules->takes_foreign))
        return false;
    return !pod->shape->container_count || !names_a_scheduler(rules, value_get(value, "spec")) ||
           strings_contain(rules->scheduler_names, pod->scheduler_name);
}

static struct containers containers_of(const struct value *value, struct decoder *decoder)
{
    *decoder = (struct decoder){.root = value};
    return read_containers(decoder, value_get(value, "spec"), NULL);
}

/* A privileged container sees every card, so no slice could hold it. */
static void object_to_privilege(const struct value *value, struct buf *out)
{
    struct decoder decoder;
    struct containers containers = containers_of(value, &decoder);
    for (size_t i = 0; i < containers.count && !out->length; i++) {
        const struct container *container = &containers.items[i];
        if (read_bool(&decoder, value_get(container->value, "securityContext"), "privileged"))
            buf_printf(out, "container %s is privileged", container->name);
    }
    free(containers.items);
    decoder_free(&decoder);
}

void webhook_object(const struct webhook_rules *rules, const struct value *value,
                    const struct pod *pod, struct buf *out)
{
    const struct shape *shape = pod->shape;
    if (!shape->container_count)
        buf_append_text(out, "pod has no containers");
    else if (shape->refusal && shape->refusal_reason == WAIT_INVALID)
        buf_append_text(out, shape->refusal);
    else if (asks_for_cards(shape) && !is_foreign(shape))
        object_to_privilege(value, out);
    if (!out->length && asks_for_cards(shape) && rules->scheduler_names.count && pod->node_name)
        buf_append_text(out, "pod has node assigned");
}

/* The last of a name counts, so the pod's own is overridden and not removed. */
static void set_env(struct edit *edit, const char *name, size_t name_length, const char *value)
{
    json_t *variable =
        json_pack("{s:s%, s:o}", "name", name, name_length, "value", json_printable(value));
    json_t *last = NULL;
    for (size_t i = 0; i < json_array_size(edit->env); i++) {
        json_t *other = json_array_get(edit->env, i);
        if (json_equal(json_object_get(other, "name"), json_object_get(variable, "name")))
            last = other;
    }
    if (json_equal(last, variable))
        json_decref(variable);
    else
        json_array_append_new(edit->env, variable);
}

static void set_named_env(struct edit *edit, const char *name, const char *value)
{
    set_env(edit, name, strlen(name), value);
}

/* The API server requires the request of such a resource to equal its limit. */
static void set_limit(struct edit *edit, const char *resource, int64_t amount)
{
    json_t *requests = json_object_get(edit->resources, "requests");
    if (!resource)
        return;
    if (!json_object_get(edit->resources, "limits"))
        json_object_set_new(edit->resources, "limits", json_object());
    json_object_set_new(json_object_get(edit->resources, "limits"), resource, json_decimal(amount));
    if (json_object_get(requests, resource))
        json_object_set_new(requests, resource, json_decimal(amount));
}

/* Writes down what the request was taken to mean, for plugins that read the pod's resources. */
static void spell_out(struct edit *edit, const struct shape *shape,
                      const struct card_request *request)
{
    const struct vendor *vendor = vendor_of(shape->family);
    const struct container *container = edit->container;
    if (vendor->family.paired && request->count == 1 && request->plain)
        set_limit(edit, vendor->family.resource, 2);
    else if (!container_resource(container, vendor->family.resource))
        set_limit(edit, vendor->family.resource, request->count);

    if (vendor->several_are_whole && request->count > 1)
        set_limit(edit, vendor->cores, request->count * WHOLE_PERCENT);
    else if (vendor->whole_is_exclusive && request->cores == WHOLE_PERCENT &&
             !container_resource(container, vendor->cores))
        set_limit(edit, vendor->cores, WHOLE_PERCENT);

    int64_t mib = request->memory_mib ? request->memory_mib : vendor->whole_mib;
    if (vendor->whole_mib)
        set_limit(edit, vendor->memory, mib / vendor->memory_factor);
    if (vendor->container_name_env)
        set_named_env(edit, vendor->container_name_env, container->name);
}

/* `used` is the vendor whose cards the container gets, or NULL. */
static void add_vendor_env(struct edit *edit, const struct vendor *vendor,
                           const struct vendor *used)
{
    const char *priority = value_get_text(edit->container->limits, vendor->priority);
    if (priority)
        set_named_env(edit, PRIORITY_ENV, priority);
    if (vendor->core_policy && !text_equal(vendor->core_policy, "default"))
        set_named_env(edit, CORE_POLICY_ENV, vendor->core_policy);
    const char *hiding = vendor->hides_cards ? vendor->hiding_env : NULL;
    if (hiding && !(used && text_equal(used->hiding_env, hiding))) {
        size_t name_length = strcspn(hiding, "=");
        set_env(edit, hiding, name_length, hiding + name_length + (hiding[name_length] == '='));
    }
}

/* Consumes `after`. "add" replaces a member that is there already. */
static void add_if_changed(json_t *patch, const char *parent, const char *key, json_t *before,
                           json_t *after)
{
    if (json_equal(before, after))
        json_decref(after);
    else
        json_array_append_new(patch, json_pack("{s:s, s:s++, s:o}", "op", "add", "path", parent,
                                               "/", key, "value", after));
    json_decref(before);
}

static json_t *copy_member(const struct value *object, const char *key, enum value_type type)
{
    const struct value *member = value_get(object, key);
    if (value_is(member, type))
        return json_from_value(member);
    return type == VALUE_ARRAY ? json_array() : json_object();
}

static const struct card_request *request_at(const struct shape *shape, size_t position)
{
    for (size_t i = 0; i < shape->cards.count; i++) {
        if (shape->cards.items[i].position == position)
            return &shape->cards.items[i];
    }
    return NULL;
}

static void patch_container(json_t *patch, const struct dialect *dialect, const struct shape *shape,
                            const struct container *container, size_t position, const char *path)
{
    json_t *resources = copy_member(container->value, "resources", VALUE_OBJECT);
    json_t *env = copy_member(container->value, "env", VALUE_ARRAY);
    struct edit edit = {container, json_deep_copy(resources), json_deep_copy(env)};
    const struct card_request *request = request_at(shape, position);
    if (request && !is_foreign(shape))
        spell_out(&edit, shape, request);
    /* The other plugins serve each container that asks, and set the variables itself. */
    bool is_served =
        is_foreign(shape) && (container_resource(container, shape->asked_as->resource) ||
                              container_resource(container, vendor_of(shape->asked_as)->memory));
    for (size_t i = 0; i < dialect->vendors.count && !is_served; i++)
        add_vendor_env(&edit, dialect->vendors.items[i], request ? vendor_of(shape->family) : NULL);
    add_if_changed(patch, path, "resources", resources, edit.resources);
    add_if_changed(patch, path, "env", env, edit.env);
}

json_t *webhook_patch(const struct webhook_rules *rules, const struct dialect *dialect,
                      const struct value *value, const struct pod *pod)
{
    const struct shape *shape = pod->shape;
    const struct value *spec = value_get(value, "spec");
    json_t *patch = json_array();
    struct decoder decoder;
    struct containers containers = containers_of(value, &decoder);
    size_t init_count = 0;
    for (size_t i = 0; i < containers.count; i++) {
        const struct container *container = &containers.items[i];
        const char *path =
            container->listed_as_init
                ? arena_printf(&decoder.arena, "/spec/initContainers/%zu", init_count++)
                : arena_printf(&decoder.arena, "/spec/containers/%zu", i - init_count);
        patch_container(patch, dialect, shape, container, i, path);
    }
    free(containers.items);
    decoder_free(&decoder);

    const char *runtime_class = shape->family ? vendor_of(shape->family)->runtime_class : NULL;
    if (runtime_class && !value_get(spec, "runtimeClassName"))
        add_if_changed(patch, "/spec", "runtimeClassName", NULL, json_printable(runtime_class));
    if (asks_for_cards(shape) && rules->scheduler_names.count && !names_a_scheduler(rules, spec))
        add_if_changed(patch, "/spec", "schedulerName", NULL,
                       json_printable(rules->scheduler_names.items[0]));
    return patch;
}

#include "control/draft.h"

#include "base/number.h"
#include "control/keys.h"

/* Counts on from the containers into the init containers. NULL after the last. */
static json_t *container_at(const struct draft *draft, enum which_containers which, size_t position)
{
    json_t *containers = json_object_get(draft->spec, "containers");
    size_t count = json_array_size(containers);
    if (position < count)
        return json_array_get(containers, position);
    return which == ALL_CONTAINERS
               ? json_array_get(json_object_get(draft->spec, "initContainers"), position - count)
               : NULL;
}

void draft_add_to_containers(struct draft *draft, enum which_containers which, const char *list,
                             json_t *item)
{
    json_t *container;
    for (size_t i = 0; (container = container_at(draft, which, i)); i++)
        json_array_append(json_open_array(container, list), item);
    json_decref(item);
}

void draft_add_volume(struct draft *draft, enum which_containers which, json_t *volume,
                      json_t *mount)
{
    json_object_set(mount, "name", json_object_get(volume, "name"));
    json_array_append_new(json_open_array(draft->spec, "volumes"), volume);
    draft_add_to_containers(draft, which, "volumeMounts", mount);
}

void draft_add_env(struct draft *draft, enum which_containers which, const char *name,
                   const char *value)
{
    draft_add_to_containers(draft, which, "env",
                            json_pack("{s:s, s:s}", "name", name, "value", value));
}

void draft_add_env_number(struct draft *draft, enum which_containers which, const char *name,
                          int64_t value)
{
    draft_add_env(draft, which, name, arena_printf(draft->arena, "%jd", (intmax_t)value));
}

/* Consumes `wanted`. */
static bool has_port_with(const json_t *container, const char *key, json_t *wanted)
{
    const json_t *ports = json_object_get(container, "ports");
    bool has = false;
    for (size_t i = 0; !has && i < json_array_size(ports); i++)
        has = json_equal(json_object_get(json_array_get(ports, i), key), wanted);
    json_decref(wanted);
    return has;
}

static bool declares_port(const json_t *container, int64_t port)
{
    return has_port_with(container, "containerPort", json_integer(port));
}

/* The API server refuses a container that has two ports of one name. */
void container_open_port(json_t *container, const char *name, int64_t port)
{
    bool name_is_taken = has_port_with(container, "name", json_string(name));
    if (!declares_port(container, port))
        json_array_append_new(json_open_array(container, "ports"),
                              json_pack("{s:s*, s:I}", "name", name_is_taken ? NULL : name,
                                        "containerPort", (json_int_t)port));
}

static bool any_container_declares(const struct draft *draft, int64_t port)
{
    json_t *container;
    for (size_t i = 0; (container = container_at(draft, APP_CONTAINERS, i)); i++) {
        if (declares_port(container, port))
            return true;
    }
    return false;
}

/* On the host's network each port is a host port, which only one container may declare. */
void draft_open_port(struct draft *draft, enum which_containers which, const char *name,
                     int64_t port)
{
    bool is_on_host = json_is_true(json_object_get(draft->spec, "hostNetwork"));
    json_t *container;
    for (size_t i = 0; (container = container_at(draft, which, i)); i++) {
        if (!is_on_host || !any_container_declares(draft, port))
            container_open_port(container, name, port);
    }
}

json_t *draft_container_named(const struct draft *draft, const char *name)
{
    json_t *container;
    for (size_t i = 0; (container = container_at(draft, ALL_CONTAINERS, i)); i++) {
        if (text_equal(json_string_value(json_object_get(container, "name")), name))
            break;
    }
    return container;
}

static const char *fixed_name(const struct task *task, const char *key)
{
    return text_or(value_get_text(value_get(task->template, "spec"), key), NULL);
}

const char *job_host_name(const struct job *job, const struct task *task, int64_t index,
                          struct arena *arena)
{
    return text_or(fixed_name(task, "hostname"), job_pod_name(job, task, index, arena));
}

const char *job_address(const struct job *job, const struct task *task, int64_t index,
                        struct arena *arena)
{
    return arena_printf(arena, "%s.%s", job_host_name(job, task, index, arena),
                        text_or(fixed_name(task, "subdomain"), job->identity->name));
}

int64_t task_host_count(const struct task *task)
{
    return fixed_name(task, "hostname") ? min64(1, task->replicas) : task->replicas;
}

const char *job_addresses(const struct job *job, const struct task *task, const char *separator,
                          struct arena *arena)
{
    struct arena scratch = {0};
    struct buf list = {0};
    for (int64_t index = 0; index < task_host_count(task); index++) {
        buf_separate(&list, separator);
        buf_append_text(&list, job_address(job, task, index, &scratch));
    }
    const char *text = arena_strdup(arena, buf_text(&list));
    buf_free(&list);
    arena_free(&scratch);
    return text;
}

json_t *job_selector(const struct job *job)
{
    return json_pack("{s:s, s:s}", JOB_NAME_KEY, job->identity->name, JOB_NAMESPACE_KEY,
                     job->identity->ns);
}

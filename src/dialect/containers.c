#include "dialect/containers.h"

#include "base/mem.h"

const struct value *container_resource(const struct container *container, const char *resource)
{
    const struct value *limit = value_get(container->limits, resource);
    return limit ? limit : value_get(container->requests, resource);
}

/* Statuses are nearly always in the order of the spec, so look at the next one first. */
static const struct value *find_status(const struct value *statuses, const struct value **next,
                                       const char *name)
{
    const struct value *status = *next;
    if (!text_equal(value_get_text(status, "name"), name))
        status = value_find(statuses, "name", name);
    *next = status ? value_next(status) : NULL;
    return status;
}

static void add_all(struct decoder *decoder, const struct value *specs,
                    const struct value *statuses, bool listed_as_init, struct containers *out)
{
    const struct value *next_status = value_first(statuses);
    VALUE_FOR_EACH (value, specs) {
        struct container *container = &out->items[out->count++];
        const struct value *resources = read_object(decoder, value, "resources");
        bool restarts = text_equal(peek_text(decoder, value_get(value, "restartPolicy")), "Always");
        container->name = read_text(decoder, value, "name", "");
        container->role = listed_as_init && !restarts ? ROLE_INIT : ROLE_LASTING;
        container->listed_as_init = listed_as_init;
        container->value = value;
        container->requests = read_object(decoder, resources, "requests");
        container->limits = read_object(decoder, resources, "limits");
        container->status = find_status(statuses, &next_status, container->name);
    }
}

struct containers read_containers(struct decoder *decoder, const struct value *spec,
                                  const struct value *status)
{
    const struct value *init = read_array(decoder, spec, "initContainers");
    const struct value *others = read_array(decoder, spec, "containers");
    struct containers containers = {0};
    containers.items = mem_alloc(value_count(init) + value_count(others), sizeof *containers.items);
    add_all(decoder, init, value_get(status, "initContainerStatuses"), true, &containers);
    add_all(decoder, others, value_get(status, "containerStatuses"), false, &containers);
    return containers;
}

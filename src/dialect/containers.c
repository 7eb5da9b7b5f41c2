#include "dialect/containers.h"

#include "base/mem.h"

#define FEW_STATUSES 16

const struct value *container_resource(const struct container *container, const char *resource)
{
    const struct value *limit = value_get(container->limits, resource);
    return limit ? limit : value_get(container->requests, resource);
}

/* The kubelet sorts statuses by name, so many are looked up in a table. */
static struct map index_statuses(const struct value *statuses)
{
    struct map by_name = {0};
    VALUE_FOR_EACH (status, value_count(statuses) > FEW_STATUSES ? statuses : NULL)
        map_put(&by_name, text_or(value_get_text(status, "name"), ""), (void *)status);
    return by_name;
}

static void add_all(struct decoder *decoder, const struct value *specs,
                    const struct value *statuses, bool listed_as_init, struct containers *out)
{
    struct map by_name = index_statuses(statuses);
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
        container->status = by_name.count ? map_get(&by_name, container->name)
                                          : value_find(statuses, "name", container->name);
    }
    map_free(&by_name);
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

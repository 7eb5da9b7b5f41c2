#include "control/resident_facts.h"

#include "base/number.h"
#include "dialect/membership.h"
#include "dialect/selectors.h"

#define STATIC_POD_ANNOTATION "kubernetes.io/config.mirror"

/* It covers the resources that a device config has renamed. */
#define GRANT_ANNOTATION "hami.io/vgpu-devices-allocated"

static bool is_gpu_resource(const char *name)
{
    static const char *const prefixes[] = {"nvidia.com/gpu", "nvidia.com/mig-", "volcano.sh/vgpu",
                                           "aliyun.com/gpu"};
    for (size_t i = 0; name && i < COUNT_OF(prefixes); i++) {
        if (text_starts_with(name, prefixes[i]))
            return true;
    }
    return false;
}

static bool ask_for_gpus(struct decoder *decoder, const struct value *containers)
{
    VALUE_FOR_EACH (container, containers) {
        VALUE_FOR_EACH (limit, value_get(value_get(container, "resources"), "limits")) {
            if (is_gpu_resource(limit->key) && read_quantity(decoder, limit, IN_UNITS).amount)
                return true;
        }
    }
    return false;
}

/* A claim does not say whose devices it is for, and on a GPU node they are likely to be GPUs. */
static bool uses_gpus(struct decoder *decoder, const struct value *spec,
                      const struct value *annotations)
{
    return ask_for_gpus(decoder, value_get(spec, "containers")) ||
           ask_for_gpus(decoder, value_get(spec, "initContainers")) ||
           value_count(value_get(spec, "resourceClaims")) ||
           !text_empty(peek_text(decoder, value_get(annotations, GRANT_ANNOTATION)));
}

static bool has_empty_dir(const struct value *spec)
{
    VALUE_FOR_EACH (volume, value_get(spec, "volumes")) {
        if (value_get(volume, "emptyDir"))
            return true;
    }
    return false;
}

static void read_troubles(struct decoder *decoder, const struct value *statuses,
                          struct resident_facts *facts)
{
    VALUE_FOR_EACH (container, statuses) {
        if (read_bool(decoder, container, "ready"))
            continue;
        const struct value *waiting = value_get(value_get(container, "state"), "waiting");
        facts->restarts = max64(facts->restarts, read_int(decoder, container, "restartCount", 0));
        if (!facts->waiting)
            facts->waiting = read_text(decoder, waiting, "reason", NULL);
    }
}

const struct value *driver_digest_of(const struct value *pod_spec)
{
    const struct value *variables =
        value_get(value_first(value_get(pod_spec, "containers")), "env");
    return value_get(value_find(variables, "name", DRIVER_DIGEST_VARIABLE), "value");
}

struct resident_facts *resident_facts_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *metadata = value_get(root, "metadata");
    const struct value *annotations = value_get(metadata, "annotations");
    const struct value *owner = controller_reference(metadata);
    const struct value *spec = value_get(root, "spec");
    const struct value *status = value_get(root, "status");
    const struct value *readiness = value_find(value_get(status, "conditions"), "type", "Ready");
    struct resident_facts *facts = arena_alloc(&decoder->arena, 1, sizeof *facts);
    facts->labels = read_labels(decoder, metadata, "labels");
    facts->gang = read_gang_name(decoder, metadata);
    if (text_equal(value_get_text(owner, "kind"), "DaemonSet"))
        facts->daemon_set = read_shared_text(decoder, owner, "name", "");
    facts->uses_gpus = uses_gpus(decoder, spec, annotations);
    facts->has_empty_dir = has_empty_dir(spec);
    facts->is_static = value_get(annotations, STATIC_POD_ANNOTATION) != NULL;
    facts->ready = text_equal(peek_text(decoder, value_get(readiness, "status")), "True");
    read_troubles(decoder, value_get(status, "initContainerStatuses"), facts);
    read_troubles(decoder, value_get(status, "containerStatuses"), facts);
    facts->driver_digest =
        arena_strdup(&decoder->arena, peek_text(decoder, driver_digest_of(spec)));
    facts->priority_class = read_shared_text(decoder, spec, "priorityClassName", NULL);
    if (!owner)
        facts->image =
            read_text(decoder, value_first(value_get(spec, "containers")), "image", NULL);
    facts->retiring = read_text(decoder, annotations, RETIRING_ANNOTATION, NULL);
    return facts;
}

#include "dialect/workload.h"

#include <string.h>

#include "base/number.h"
#include "dialect/kinds.h"

bool workload_kind_is_known(const char *api_version, const char *kind)
{
    if (text_equal(kind, "Job"))
        return api_group_matches(api_version, "batch/v1");
    return api_group_matches(api_version, "apps/v1") &&
           (text_equal(kind, "Deployment") || text_equal(kind, "StatefulSet") ||
            text_equal(kind, "ReplicaSet"));
}

static int64_t read_count(struct decoder *decoder, const struct value *parent, const char *key,
                          int64_t fallback)
{
    int64_t count = read_int(decoder, parent, key, fallback);
    if (count < 0)
        decoder_fault(decoder, decoder_complaint(decoder, value_get(parent, key), "is negative"));
    return max64(0, count);
}

static bool has_condition(const struct value *status, const char *type)
{
    bool holds;
    const struct value *condition = value_find(value_get(status, "conditions"), "type", type);
    return value_to_bool(value_get(condition, "status"), &holds) && holds;
}

static int64_t read_job_pods(struct decoder *decoder, const struct value *spec,
                             const struct value *status)
{
    int64_t parallelism = read_count(decoder, spec, "parallelism", 1);
    int64_t to_complete = read_count(decoder, spec, "completions", INT64_MAX) -
                          read_count(decoder, status, "succeeded", 0);
    if (read_bool(decoder, spec, "suspend") || has_condition(status, "Complete") ||
        has_condition(status, "Failed"))
        return 0;
    return max64(0, min64(parallelism, to_complete));
}

int64_t workload_read_wanted(struct decoder *decoder, const struct value *root, bool is_job)
{
    const struct value *spec = read_object(decoder, root, "spec");
    return is_job ? read_job_pods(decoder, spec, read_object(decoder, root, "status"))
                  : read_count(decoder, spec, "replicas", 1);
}

static const struct value *first_owner(const struct value *object)
{
    return value_first(value_get(value_get(object, "metadata"), "ownerReferences"));
}

struct workload workload_decode(const struct value *root, const char *kind, struct arena *arena,
                                const char **fault)
{
    struct decoder decoder = {.root = root};
    const struct value *spec = read_object(&decoder, root, "spec");
    struct workload workload = {.template = read_object(&decoder, spec, "template")};
    workload.replicas = workload_read_wanted(&decoder, root, text_equal(kind, "Job"));
    /* A Deployment speaks for its ReplicaSets. */
    if (text_equal(value_get_text(first_owner(root), "kind"), "Deployment"))
        workload.replicas = 0;
    if (!workload.template)
        decoder_fault(&decoder, "spec.template is missing");
    *fault = arena_strdup(arena, decoder.fault);
    decoder_free(&decoder);
    return workload;
}

const char *workload_key(const char *kind, const char *ns, const char *name, struct arena *arena)
{
    return arena_printf(arena, "%s/%s/%s", kind, ns, name);
}

const char *workload_owning(const struct value *pod, const char *ns, struct arena *arena)
{
    const char *kind = value_get_text(first_owner(pod), "kind");
    const char *name = value_get_text(first_owner(pod), "name");
    if (!kind || !name)
        return NULL;
    /* A Deployment names each ReplicaSet after itself and this hash. */
    const char *hash =
        value_get_text(value_get(value_get(pod, "metadata"), "labels"), "pod-template-hash");
    const char *dash = strrchr(name, '-');
    if (text_equal(kind, "ReplicaSet") && dash && text_equal(dash + 1, hash))
        return workload_key("Deployment", ns, arena_printf(arena, "%.*s", (int)(dash - name), name),
                            arena);
    return workload_key(kind, ns, name, arena);
}

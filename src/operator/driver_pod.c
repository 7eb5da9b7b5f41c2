#include "operator/driver_pod.h"

#include "operator/settings.h"

const struct label driver_marks[WORKLOAD_COUNT] = {
    [WORKLOAD_CONTAINER] = {"app.kubernetes.io/component", "nvidia-driver"},
    [WORKLOAD_VGPU] = {"app", "nvidia-vgpu-manager-daemonset"},
};

const struct cached *const *residents_of(struct round *round, const struct gpu_node *node)
{
    return round_find(round, API_RESIDENT, BY_INDEX, node->object->name);
}

/* Anyone can label a pod, but not in this namespace. */
static const struct cached *operand_pod(struct round *round, const struct gpu_node *node,
                                        struct label mark)
{
    for (const struct cached *const *pod = residents_of(round, node); *pod; pod++) {
        if (text_equal((*pod)->ns, round->settings->operands->ns) &&
            text_equal(labels_get((*pod)->resident->labels, mark.key), mark.value))
            return *pod;
    }
    return NULL;
}

const struct cached *driver_pod_for(struct round *round, const struct gpu_node *node,
                                    enum workload workload)
{
    return driver_marks[workload].key ? operand_pod(round, node, driver_marks[workload]) : NULL;
}

bool validator_is_ready(struct round *round, const struct gpu_node *node)
{
    const struct cached *pod =
        operand_pod(round, node, (struct label){"app", "nvidia-operator-validator"});
    return pod && pod->resident->ready && !pod->terminating;
}

const struct value *template_part(struct round *round, const struct cached *daemon_set,
                                  const char *part)
{
    return value_get(value_get(value_get(round_read(round, daemon_set), "spec"), "template"), part);
}

struct history {
    const char *newest;
    bool has_sought;
};

static struct history history_of(struct round *round, const char *daemon_set_uid,
                                 const char *sought)
{
    struct history history = {.newest = ""};
    int64_t highest = 0;
    for (const struct cached *const *each =
             round_find(round, API_REVISION, BY_OWNER, text_or(daemon_set_uid, ""));
         *each; each++) {
        const struct value *root = round_read(round, *each);
        const struct value *labels = value_get(value_get(root, "metadata"), "labels");
        const char *hash = value_get_text(labels, REVISION_LABEL);
        int64_t number = 0;
        if (!hash || !text_to_int(value_get_text(root, "revision"), &number))
            continue;
        history.has_sought |= text_equal(hash, sought);
        if (number > highest) {
            highest = number;
            history.newest = hash;
        }
    }
    return history;
}

const char *newest_revision(struct round *round, const char *daemon_set_uid)
{
    return history_of(round, daemon_set_uid, NULL).newest;
}

bool driver_changes_owner(const struct gpu_node *node)
{
    const char *shown = node_label(node, DRIVER_OWNER_LABEL);
    return node->claim && shown && !text_equal(shown, node->claim->object->name);
}

const char *driver_target(struct round *round, const struct gpu_node *node,
                          const struct cached *pod)
{
    if (driver_changes_owner(node))
        return arena_printf(&round->arena, "NVIDIADriver %s", node->claim->object->name);
    return newest_revision(round, pod ? pod->owner_uid : NULL);
}

/* A revision is kept while it has pods, so one that is not known is newer than all that are. */
bool driver_is_outdated(struct round *round, const struct gpu_node *node, const struct cached *pod)
{
    if (!pod->owner_uid || driver_changes_owner(node))
        return true;
    const char *own = labels_get(pod->resident->labels, REVISION_LABEL);
    struct history history = history_of(round, pod->owner_uid, own);
    return history.has_sought && !text_equal(history.newest, own);
}

bool driver_stays_loaded(struct round *round, const struct gpu_node *node, const struct cached *pod)
{
    const struct resident_facts *facts = pod->resident;
    if (!facts->daemon_set || !facts->driver_digest || driver_changes_owner(node))
        return false;
    const struct cached *owner = round_get(round, API_DAEMON_SET, pod->ns, facts->daemon_set);
    const struct value *digest = driver_digest_of(template_part(round, owner, "spec"));
    return digest && !owner->terminating && text_equal(digest->text, facts->driver_digest);
}

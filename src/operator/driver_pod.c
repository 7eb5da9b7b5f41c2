#include "operator/driver_pod.h"

#include "operator/settings.h"

#define REVISION_LABEL "controller-revision-hash"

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

const struct cached *driver_pod_of(struct round *round, const struct gpu_node *node)
{
    return operand_pod(round, node, (struct label){COMPONENT_LABEL, DRIVER_COMPONENT});
}

bool validator_is_ready(struct round *round, const struct gpu_node *node)
{
    const struct cached *pod =
        operand_pod(round, node, (struct label){"app", "nvidia-operator-validator"});
    return pod && pod->resident->ready && !pod->terminating;
}

struct history {
    const char *newest;
    bool has_pods_own;
};

static struct history history_of(struct round *round, const struct cached *pod)
{
    struct history history = {.newest = ""};
    int64_t highest = 0;
    for (const struct cached *const *each =
             round_find(round, API_REVISION, BY_OWNER, text_or(pod->owner_uid, ""));
         *each; each++) {
        const struct value *root = round_read(round, *each);
        const struct value *labels = value_get(value_get(root, "metadata"), "labels");
        const char *hash = value_get_text(labels, REVISION_LABEL);
        int64_t number = 0;
        if (!hash || !text_to_int(value_get_text(root, "revision"), &number))
            continue;
        history.has_pods_own |= text_equal(hash, labels_get(pod->resident->labels, REVISION_LABEL));
        if (number > highest) {
            highest = number;
            history.newest = hash;
        }
    }
    return history;
}

const char *driver_target(struct round *round, const struct cached *pod)
{
    return pod ? history_of(round, pod).newest : "";
}

bool driver_changes_owner(const struct gpu_node *node)
{
    const char *shown = node_label(node, DRIVER_OWNER_LABEL);
    return node->claim && shown && !text_equal(shown, node->claim->object->name);
}

/* A revision is kept while it has pods, so one that is not known is newer than all that are. */
bool driver_is_outdated(struct round *round, const struct gpu_node *node, const struct cached *pod)
{
    if (!pod->owner_uid || driver_changes_owner(node))
        return true;
    struct history history = history_of(round, pod);
    return history.has_pods_own &&
           !text_equal(history.newest, labels_get(pod->resident->labels, REVISION_LABEL));
}

bool driver_stays_loaded(struct round *round, const struct gpu_node *node, const struct cached *pod)
{
    const struct resident_facts *facts = pod->resident;
    if (!facts->daemon_set || !facts->driver_digest || driver_changes_owner(node))
        return false;
    const struct cached *owner = round_get(round, API_DAEMON_SET, pod->ns, facts->daemon_set);
    const struct value *template =
        value_get(value_get(round_read(round, owner), "spec"), "template");
    const struct value *digest = driver_digest_of(value_get(template, "spec"));
    return digest && !owner->terminating && text_equal(digest->text, facts->driver_digest);
}

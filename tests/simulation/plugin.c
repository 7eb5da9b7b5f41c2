#include "simulation/plugin.h"

#include <string.h>

#include "base/text.h"

#define LOCK "hami.io/mutex.lock"
#define BIND_PHASE "hami.io/bind-phase"

const char *lock_of(json_t *node)
{
    return annotation_of(node, LOCK);
}

static const char *holder_of(json_t *node)
{
    return lock_of(node) ? strrchr(lock_of(node), ',') + 1 : NULL;
}

bool plugin_would_miss(struct store *store, json_t *pod)
{
    json_t *node = store_get(store, "nodes", node_of(pod));
    return node && !annotation_of(node, "allot.dev/agent") && annotation_of(pod, BIND_PHASE) &&
           !text_equal(holder_of(node), name_of(pod));
}

static json_t *annotating(const char *key, const char *value)
{
    return json_pack("{s:{s:{s:s?}}}", "metadata", "annotations", key, value);
}

void plugin_serve(struct store *store)
{
    STORE_FOR_EACH (node, store, "nodes") {
        json_t *pod = store_get(store, "pods", holder_of(node));
        bool is_here = text_equal(node_of(pod), name_of(node));
        if (is_here && annotation_of(pod, BIND_PHASE))
            store_patch(store, "pods", pod, annotating(BIND_PHASE, "success"));
        if (is_here || text_equal(member_text(pod, "spec", "schedulerName"), "other"))
            store_patch(store, "nodes", node, annotating(LOCK, NULL));
    }
}

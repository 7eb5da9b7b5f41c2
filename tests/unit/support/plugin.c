#include "support/plugin.h"

#include <string.h>

#include "base/text.h"

static const char *annotation(json_t *object, const char *key)
{
    return member_text(json_object_get(object, "metadata"), "annotations", key);
}

const char *lock_of(json_t *node)
{
    return annotation(node, LOCK);
}

static const char *holder_of(json_t *node)
{
    return lock_of(node) ? strrchr(lock_of(node), ',') + 1 : NULL;
}

bool plugin_would_miss(struct store *store, json_t *pod)
{
    json_t *node = store_get(store, "nodes", member_text(pod, "spec", "nodeName"));
    return node && !annotation(node, "allot.dev/agent") && annotation(pod, "hami.io/bind-phase") &&
           !text_equal(holder_of(node), member_text(pod, "metadata", "name"));
}

static void annotate(struct store *store, const char *resource, json_t *object, const char *key,
                     const char *value)
{
    merge_patch(object, json_pack("{s:{s:{s:s?}}}", "metadata", "annotations", key, value));
    store_put(store, resource, object);
}

void plugin_serve(struct store *store)
{
    json_t *nodes = store_all(store, "nodes");
    for (void *at = json_object_iter(nodes); at; at = json_object_iter_next(nodes, at)) {
        json_t *node = json_object_iter_value(at);
        json_t *pod = holder_of(node) ? store_get(store, "pods", holder_of(node)) : NULL;
        bool is_here = text_equal(member_text(pod, "spec", "nodeName"), json_object_iter_key(at));
        if (is_here && annotation(pod, "hami.io/bind-phase"))
            annotate(store, "pods", pod, "hami.io/bind-phase", "success");
        if (is_here || text_equal(member_text(pod, "spec", "schedulerName"), "other"))
            annotate(store, "nodes", node, LOCK, NULL);
    }
}

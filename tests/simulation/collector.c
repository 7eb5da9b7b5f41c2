#include "simulation/collector.h"

#include "base/text.h"

static const struct {
    const char *kind, *resource;
} owners[] = {
    {"Job", "jobs"},
    {"DaemonSet", "daemonsets"},
    {"ClusterPolicy", "clusterpolicies"},
    {"NVIDIADriver", "nvidiadrivers"},
};

/* Each comes after its owners. */
static const char *const dependents[] = {
    "daemonsets",   "controllerrevisions", "pods",           "podgroups",    "services",
    "configmaps",   "networkpolicies",     "roles",          "rolebindings", "serviceaccounts",
    "clusterroles", "clusterrolebindings", "runtimeclasses",
};

json_t *live_owner_of(struct store *store, const json_t *object)
{
    json_t *reference = owner_reference_of(object);
    const char *kind = text_at(reference, "kind");
    for (size_t i = 0; kind && i < COUNT_OF(owners); i++) {
        if (!text_equal(kind, owners[i].kind))
            continue;
        json_t *owner = store_get(store, owners[i].resource, text_at(reference, "name"));
        return text_equal(uid_of(owner), text_at(reference, "uid")) ? owner : NULL;
    }
    return NULL;
}

static bool has_dependents(struct store *store, const json_t *owner)
{
    for (size_t i = 0; i < COUNT_OF(dependents); i++) {
        STORE_FOR_EACH (object, store, dependents[i]) {
            if (live_owner_of(store, object) == owner)
                return true;
        }
    }
    return false;
}

static void collect(struct store *store, const char *resource, json_t *object)
{
    json_t *owner = live_owner_of(store, object);
    if (owner && !is_terminating(owner))
        return;
    if (member(owner, "metadata", "finalizers"))
        store_patch(store, resource, object, json_pack("{s:{s:n}}", "metadata", "ownerReferences"));
    else
        store_delete(store, resource, object);
}

void collect_garbage(struct store *store)
{
    for (size_t i = 0; i < COUNT_OF(dependents); i++) {
        STORE_FOR_EACH (object, store, dependents[i]) {
            if (owner_reference_of(object))
                collect(store, dependents[i], object);
        }
    }
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        STORE_FOR_EACH (owner, store, owners[i].resource) {
            if (is_terminating(owner) && !has_dependents(store, owner))
                store_remove(store, owners[i].resource, owner);
        }
    }
}

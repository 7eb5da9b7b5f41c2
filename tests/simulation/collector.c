#include "simulation/collector.h"

#include "base/text.h"

static const char *const owners[] = {"jobs"};
static const char *const dependents[] = {"pods", "podgroups", "services", "configmaps",
                                         "networkpolicies"};

json_t *live_owner_of(struct store *store, const json_t *object)
{
    json_t *reference = owner_reference_of(object);
    const char *name = json_string_value(json_object_get(reference, "name"));
    for (size_t i = 0; name && i < COUNT_OF(owners); i++) {
        json_t *owner = store_get(store, owners[i], name);
        if (json_equal(member(owner, "metadata", "uid"), json_object_get(reference, "uid")))
            return owner;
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

void collect_garbage(struct store *store)
{
    for (size_t i = 0; i < COUNT_OF(dependents); i++) {
        STORE_FOR_EACH (object, store, dependents[i]) {
            json_t *owner = live_owner_of(store, object);
            if (owner_reference_of(object) && (!owner || is_terminating(owner)))
                store_delete(store, dependents[i], object);
        }
    }
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        STORE_FOR_EACH (owner, store, owners[i]) {
            if (is_terminating(owner) && !has_dependents(store, owner))
                store_remove(store, owners[i], owner);
        }
    }
}

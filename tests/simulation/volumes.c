#include "simulation/volumes.h"

#include "base/text.h"

#define CLAIMS "persistentvolumeclaims"
#define VOLUMES "persistentvolumes"

/* Each is named after its node. */
void volumes_init(struct store *store)
{
    store_create(store, "storageclasses",
                 json_pack("{s:{s:s}, s:s}", "metadata", "name", "local", "volumeBindingMode",
                           "WaitForFirstConsumer"));
    STORE_FOR_EACH (node, store, "nodes") {
        json_t *term = json_pack("{s:[{s:s, s:s, s:[s]}]}", "matchExpressions", "key", "host",
                                 "operator", "In", "values", name_of(node));
        json_t *spec = json_pack("{s:s, s:{s:{s:[o]}}}", "storageClassName", "local",
                                 "nodeAffinity", "required", "nodeSelectorTerms", term);
        store_create(store, VOLUMES,
                     json_pack("{s:{s:s}, s:o}", "metadata", "name", name_of(node), "spec", spec));
    }
}

void volumes_add_claim(struct store *store, json_t *pod)
{
    json_t *name = json_sprintf("claim-%zu", store->version);
    json_object_set_new(json_object_get(pod, "spec"), "volumes",
                        json_pack("[{s:{s:O}}]", "persistentVolumeClaim", "claimName", name));
    json_t *metadata =
        json_pack("{s:o, s:O, s:{s:s}}", "name", name, "namespace",
                  member(pod, "metadata", "namespace"), "labels", "pod", name_of(pod));
    store_create(
        store, CLAIMS,
        json_pack("{s:o, s:{s:s}}", "metadata", metadata, "spec", "storageClassName", "local"));
}

static json_t *claim_of(struct store *store, json_t *pod)
{
    json_t *volume = json_array_get(member(pod, "spec", "volumes"), 0);
    return store_get(store, CLAIMS, member_text(volume, "persistentVolumeClaim", "claimName"));
}

static void follow_volume(struct store *store, json_t *volume)
{
    const char *claim_name = member_text(json_object_get(volume, "spec"), "claimRef", "name");
    json_t *claim = store_get(store, CLAIMS, claim_name);
    const char *bound_to = member_text(claim, "spec", "volumeName");
    if (claim && !bound_to)
        store_patch(store, CLAIMS, claim,
                    json_pack("{s:{s:{s:s}}, s:{s:s}}", "metadata", "annotations",
                              "pv.kubernetes.io/bind-completed", "yes", "spec", "volumeName",
                              name_of(volume)));
    else if (claim_name && !text_equal(bound_to, name_of(volume)))
        store_patch(store, VOLUMES, volume, json_pack("{s:{s:n}}", "spec", "claimRef"));
}

void volumes_tend(struct store *store)
{
    STORE_FOR_EACH (claim, store, CLAIMS) {
        if (claim_of(store, store_get(store, "pods", label_of(claim, "pod"))) != claim)
            store_remove(store, CLAIMS, claim);
    }
    STORE_FOR_EACH (volume, store, VOLUMES)
        follow_volume(store, volume);
}

bool volumes_are_at_hand(struct store *store, json_t *pod)
{
    json_t *claim = claim_of(store, pod);
    return !claim || text_equal(member_text(claim, "spec", "volumeName"), node_of(pod));
}

#include "support/volumes.h"

#include "base/text.h"

#define CLAIMS "persistentvolumeclaims"
#define VOLUMES "persistentvolumes"

static void put_new(struct store *store, const char *resource, json_t *object)
{
    store_put(store, resource, object);
    json_decref(object);
}

/* Each node has one, of the same name. */
void volumes_init(struct store *store, int nodes)
{
    put_new(store, "storageclasses",
            json_pack("{s:{s:s}, s:s}", "metadata", "name", "local", "volumeBindingMode",
                      "WaitForFirstConsumer"));
    for (int node = 0; node < nodes; node++) {
        json_t *name = json_sprintf("node-%d", node);
        json_t *term = json_pack("{s:[{s:s, s:s, s:[O]}]}", "matchExpressions", "key", "host",
                                 "operator", "In", "values", name);
        json_t *spec = json_pack("{s:s, s:{s:{s:[o]}}}", "storageClassName", "local",
                                 "nodeAffinity", "required", "nodeSelectorTerms", term);
        put_new(store, VOLUMES,
                json_pack("{s:{s:o}, s:o}", "metadata", "name", name, "spec", spec));
    }
}

void volumes_add_claim(struct store *store, json_t *pod)
{
    json_t *uid = member(pod, "metadata", "uid");
    json_object_set_new(json_object_get(pod, "spec"), "volumes",
                        json_pack("[{s:{s:O}}]", "persistentVolumeClaim", "claimName", uid));
    json_t *metadata = json_pack("{s:O, s:O, s:O}", "name", uid, "uid", uid, "namespace",
                                 member(pod, "metadata", "namespace"));
    put_new(store, CLAIMS,
            json_pack("{s:o, s:{s:s}}", "metadata", metadata, "spec", "storageClassName", "local"));
}

void volumes_remove_claim(struct store *store, json_t *pod)
{
    if (member(pod, "spec", "volumes"))
        store_delete(store, CLAIMS, member_text(pod, "metadata", "uid"));
}

static void follow_volume(struct store *store, const char *name, json_t *volume)
{
    const char *claim_name = member_text(json_object_get(volume, "spec"), "claimRef", "name");
    json_t *claim = claim_name ? store_get(store, CLAIMS, claim_name) : NULL;
    const char *bound_to = member_text(claim, "spec", "volumeName");
    if (claim && !bound_to) {
        merge_patch(claim, json_pack("{s:{s:{s:s}}, s:{s:s}}", "metadata", "annotations",
                                     "pv.kubernetes.io/bind-completed", "yes", "spec", "volumeName",
                                     name));
        store_put(store, CLAIMS, claim);
    } else if (claim_name && !text_equal(bound_to, name)) {
        json_object_del(json_object_get(volume, "spec"), "claimRef");
        store_put(store, VOLUMES, volume);
    }
}

void volumes_bind_claims(struct store *store)
{
    json_t *volumes = store_all(store, VOLUMES);
    for (void *at = json_object_iter(volumes); at; at = json_object_iter_next(volumes, at))
        follow_volume(store, json_object_iter_key(at), json_object_iter_value(at));
}

bool volumes_are_at_hand(struct store *store, json_t *pod)
{
    json_t *claim = store_get(store, CLAIMS, member_text(pod, "metadata", "uid"));
    return !claim ||
           json_equal(member(claim, "spec", "volumeName"), member(pod, "spec", "nodeName"));
}

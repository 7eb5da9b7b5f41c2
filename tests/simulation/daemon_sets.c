#include "simulation/daemon_sets.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "simulation/admins.h"
#include "simulation/collector.h"

#define HASH_LABEL "controller-revision-hash"
#define CRITICAL_PRIORITY 2000001000
#define MANY_RESTARTS 11

bool is_driver(const json_t *pod)
{
    return text_equal(label_of(pod, "app.kubernetes.io/component"), "nvidia-driver");
}

json_t *driver_on(struct store *store, const char *node)
{
    STORE_FOR_EACH (pod, store, "pods") {
        if (text_equal(node_of(pod), node) && is_driver(pod))
            return pod;
    }
    return NULL;
}

json_t *template_of(const json_t *set)
{
    return member(set, "spec", "template");
}

static bool has_labels(const json_t *object, json_t *labels)
{
    for (void *at = json_object_iter(labels); at; at = json_object_iter_next(labels, at)) {
        if (!text_equal(label_of(object, json_object_iter_key(at)),
                        json_string_value(json_object_iter_value(at))))
            return false;
    }
    return true;
}

static json_t *references_to(const json_t *set)
{
    return json_pack("[{s:s, s:s, s:s, s:s, s:b}]", "apiVersion", "apps/v1", "kind", "DaemonSet",
                     "name", name_of(set), "uid", uid_of(set), "controller", true);
}

/* For a pod or a revision. It consumes the name. */
static json_t *make_metadata(const json_t *set, json_t *name, const char *hash)
{
    json_t *labels = json_copy(member(template_of(set), "metadata", "labels"));
    return json_pack("{s:o, s:s, s:o, s:o}", "name", name, "namespace", OPERANDS_NAMESPACE,
                     "labels", json_with(labels, HASH_LABEL, json_string(hash)), "ownerReferences",
                     references_to(set));
}

static void adopt_orphans(struct store *store, json_t *set, const char *resource)
{
    json_t *selector = json_object_get(member(set, "spec", "selector"), "matchLabels");
    STORE_FOR_EACH (object, store, resource) {
        if (!owner_reference_of(object) && has_labels(object, selector))
            store_patch(store, resource, object,
                        json_pack("{s:{s:o}}", "metadata", "ownerReferences", references_to(set)));
    }
}

static int64_t number_of(const json_t *revision)
{
    return json_integer_value(json_object_get(revision, "revision"));
}

static json_t *newest_revision(struct store *store, const json_t *set)
{
    json_t *newest = NULL;
    STORE_FOR_EACH (revision, store, "controllerrevisions") {
        if (live_owner_of(store, revision) == set && number_of(revision) > number_of(newest))
            newest = revision;
    }
    return newest;
}

static const char *hash_of(struct store *store, json_t *template)
{
    struct buf text = {0};
    append_json(&text, template);
    const char *hash = arena_printf(&store->arena, "%016" PRIx64, text_hash(0, buf_text(&text)));
    buf_free(&text);
    return hash;
}

/* A template that comes back keeps its revision, under a new number. Returns its hash. */
static const char *record_revision(struct store *store, json_t *set)
{
    json_t *newest = newest_revision(store, set);
    if (member_number(set, "status", "observedGeneration") ==
        member_number(set, "metadata", "generation"))
        return label_of(newest, HASH_LABEL);
    const char *hash = hash_of(store, template_of(set));
    const char *name = arena_printf(&store->arena, "%s-%s", name_of(set), hash);
    json_t *known = store_get(store, "controllerrevisions", name);
    json_int_t number = number_of(newest) + 1;
    if (!known)
        store_create(store, "controllerrevisions",
                     json_pack("{s:o, s:I}", "metadata",
                               make_metadata(set, json_string(name), hash), "revision", number));
    else if (known != newest)
        store_patch(store, "controllerrevisions", known, json_pack("{s:I}", "revision", number));
    return hash;
}

/* It is born bound, and with only what the operator reads of it. */
static void create_pod(struct store *store, json_t *set, const char *hash, const char *node)
{
    json_t *main = first_container(template_of(set));
    json_t *name = json_sprintf("%s-%zu", name_of(set), store->version);
    json_t *spec = json_pack("{s:s, s:i, s:[{s:s, s:O, s:O*}]}", "nodeName", node, "priority",
                             CRITICAL_PRIORITY, "containers", "name", "main", "image",
                             json_object_get(main, "image"), "env",
                             is_driver(template_of(set)) ? json_object_get(main, "env") : NULL);
    json_object_set(spec, "priorityClassName",
                    member(template_of(set), "spec", "priorityClassName"));
    store_create(store, "pods",
                 json_pack("{s:o, s:o}", "metadata", make_metadata(set, name, hash), "spec", spec));
}

static bool would_be_ready(struct store *store, json_t *pod, json_t *node)
{
    if (is_driver(pod))
        return !strstr(image_of(pod), BROKEN_VERSION);
    if (!text_equal(label_of(pod, "app"), "nvidia-operator-validator"))
        return true;
    json_t *driver = driver_on(store, name_of(node));
    return driver ? is_ready(driver) : text_equal(label_of(node, DRIVER_LABEL), "false");
}

static void probe(struct store *store, json_t *pod, json_t *node)
{
    bool ready = would_be_ready(store, pod, node);
    if (!is_in_phase(pod, "Running") || (condition_of(pod, "Ready") && is_ready(pod) == ready))
        return;
    store_patch(store, "pods", pod,
                json_pack("{s:{s:[{s:s, s:s}], s:[{s:b, s:i}]}}", "status", "conditions", "type",
                          "Ready", "status", ready ? "True" : "False", "containerStatuses", "ready",
                          ready, "restartCount", is_driver(pod) && !ready ? MANY_RESTARTS : 0));
}

static bool belongs_on(const json_t *set, const json_t *node)
{
    return node && has_labels(node, member(template_of(set), "spec", "nodeSelector"));
}

struct tally_of_pods {
    struct map by_node;
    int updated, available;
};

static struct tally_of_pods tend_pods(struct store *store, json_t *set, const char *hash)
{
    const char *strategy = member_text(json_object_get(set, "spec"), "updateStrategy", "type");
    struct tally_of_pods tally = {0};
    STORE_FOR_EACH (pod, store, "pods") {
        if (live_owner_of(store, pod) != set)
            continue;
        json_t *node = store_get(store, "nodes", node_of(pod));
        bool is_current = text_equal(label_of(pod, HASH_LABEL), hash);
        map_put(&tally.by_node, node_of(pod), pod);
        if (!belongs_on(set, node) || has_ended(pod) ||
            (!is_current && !text_equal(strategy, "OnDelete"))) {
            store_delete(store, "pods", pod);
            continue;
        }
        probe(store, pod, node);
        tally.updated += is_current;
        tally.available += is_ready(pod);
    }
    return tally;
}

static void tend_set(struct store *store, json_t *set)
{
    adopt_orphans(store, set, "controllerrevisions");
    adopt_orphans(store, set, "pods");
    const char *hash = record_revision(store, set);
    struct tally_of_pods pods = tend_pods(store, set, hash);
    int desired = 0;
    STORE_FOR_EACH (node, store, "nodes") {
        if (!belongs_on(set, node))
            continue;
        desired++;
        bool is_repelled = is_driver(template_of(set)) && driver_on(store, name_of(node));
        if (!map_get(&pods.by_node, name_of(node)) && !is_repelled)
            create_pod(store, set, hash, name_of(node));
    }
    map_free(&pods.by_node);
    store_patch(store, "daemonsets", set,
                json_pack("{s:{s:O, s:i, s:i, s:i}}", "status", "observedGeneration",
                          member(set, "metadata", "generation"), "desiredNumberScheduled", desired,
                          "updatedNumberScheduled", pods.updated, "numberUnavailable",
                          desired - pods.available));
}

/* Call it after the garbage collector, which frees the names of a predecessor's revisions. */
void daemon_sets_tend(struct world *world)
{
    struct store *store = &world->store;
    STORE_FOR_EACH (set, store, "daemonsets") {
        if (!is_terminating(set) && !(world->season == SEASON_STORM && world_one_in(world, 4)))
            tend_set(store, set);
    }
    STORE_FOR_EACH (pod, store, "pods") {
        if (label_of(pod, HASH_LABEL) && !store_get(store, "nodes", node_of(pod)))
            store_remove(store, "pods", pod);
    }
}

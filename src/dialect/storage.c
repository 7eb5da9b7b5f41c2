#include "dialect/storage.h"

#include <string.h>

#include "dialect/disks.h"
#include "dialect/selectors.h"
#include "model/zones.h"

#define CLASS_ANNOTATION "volume.beta.kubernetes.io/storage-class"
#define BOUND_ANNOTATION "pv.kubernetes.io/bind-completed"
#define DEFAULT_CLASS_ANNOTATION "storageclass.kubernetes.io/is-default-class"
#define MIGRATED_ANNOTATION "storage.alpha.kubernetes.io/migrated-plugins"
#define NO_PROVISIONER "kubernetes.io/no-provisioner"

/* The usual parts of an object, any of which may be NULL. */
struct parts {
    const struct value *metadata, *annotations, *spec, *status;
};

static struct parts read_parts(struct decoder *decoder, const struct value *object)
{
    struct parts parts = {.metadata = read_object(decoder, object, "metadata")};
    parts.annotations = read_object(decoder, parts.metadata, "annotations");
    parts.spec = read_object(decoder, object, "spec");
    parts.status = read_object(decoder, object, "status");
    return parts;
}

static struct storage_terms read_terms(struct decoder *decoder, struct parts parts,
                                       const struct value *sizes)
{
    static const char *const modes[] = {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany",
                                        "ReadWriteOncePod"}; /* In the order of their bits. */
    struct storage_terms terms = {0};
    terms.class_name = value_get(parts.annotations, CLASS_ANNOTATION)
                           ? read_text(decoder, parts.annotations, CLASS_ANNOTATION, "")
                           : read_text(decoder, parts.spec, "storageClassName", "");
    terms.attributes_class = read_text(decoder, parts.spec, "volumeAttributesClassName", "");
    terms.bytes = read_quantity(decoder, value_get(sizes, "storage"), IN_UNITS).amount;
    terms.is_block = text_equal(read_text(decoder, parts.spec, "volumeMode", NULL), "Block");
    struct strings given = read_strings(decoder, parts.spec, "accessModes");
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        terms.access_modes |= (unsigned)strings_contain(given, modes[i]) << i;
    return terms;
}

static const char *read_controller_uid(struct decoder *decoder, const struct value *metadata)
{
    VALUE_FOR_EACH (owner, read_array(decoder, metadata, "ownerReferences")) {
        if (read_bool(decoder, owner, "controller"))
            return read_text(decoder, owner, "uid", "");
    }
    return NULL;
}

static struct claim *read_claim(struct decoder *decoder, const struct value *value)
{
    struct parts parts = read_parts(decoder, value);
    struct claim *claim = decoder_begin(decoder, KIND_CLAIM, sizeof *claim, parts.metadata);
    decoder_note(decoder, claim->object.version); /* A promise lasts for one version. */
    const struct value *resources = read_object(decoder, parts.spec, "resources");
    claim->terms = read_terms(decoder, parts, read_object(decoder, resources, "requests"));
    claim->volume_labels = read_label_selector(decoder, parts.spec, "selector");
    claim->volume_name = read_text(decoder, parts.spec, "volumeName", NULL);
    claim->controller_uid = read_controller_uid(decoder, parts.metadata);
    claim->bound = claim->volume_name && value_get(parts.annotations, BOUND_ANNOTATION);
    claim->lost = text_equal(value_get_text(parts.status, "phase"), "Lost");
    claim->terminating = value_get(parts.metadata, "deletionTimestamp") != NULL;
    claim->selected_node = read_text(decoder, parts.annotations, SELECTED_NODE_ANNOTATION, NULL);
    claim->wants_default_class = !*claim->object.version && !*claim->terms.class_name &&
                                 !value_get(parts.spec, "storageClassName");
    return claim;
}

struct object *claim_decode(struct decoder *decoder, const struct value *root)
{
    return decoder_finish(decoder, &read_claim(decoder, root)->object);
}

struct claim *claim_decode_template(const struct value *root, const struct value *template,
                                    const char *ns, const char *name, const char *controller_uid)
{
    struct decoder decoder = {.root = root};
    struct claim *claim = read_claim(&decoder, template);
    claim->object.ns = arena_strdup(&decoder.arena, ns);
    claim->object.name = arena_strdup(&decoder.arena, name);
    claim->controller_uid = arena_strdup(&decoder.arena, controller_uid);
    decoder_finish(&decoder, &claim->object);
    return claim;
}

/* A volume in several zones has them in one label, joined by two underscores. */
static struct strings split_zones(struct arena *arena, const char *label)
{
    char *text = arena_strdup(arena, label);
    for (char *joint = text; (joint = strstr(joint, "__"));)
        memcpy(joint, " ,", strlen("__")); // NOLINT(bugprone-not-null-terminated-result)
    return text_split(arena, text, ',');
}

/* A label with an empty zone in it is ignored, as kube-scheduler ignores it. */
static struct selector zones_of(struct arena *arena, struct labels labels)
{
    struct selector zones = {arena_alloc(arena, ZONE_LABEL_COUNT, sizeof *zones.items), 0};
    for (size_t i = 0; i < ZONE_LABEL_COUNT; i++) {
        const char *label = labels_get(labels, zone_labels[i]);
        struct strings values = label ? split_zones(arena, label) : (struct strings){0};
        if (label && !strings_contain(values, ""))
            zones.items[zones.count++] = (struct requirement){zone_labels[i], MATCH_IN, values};
    }
    return zones;
}

static struct claim_ref read_claim_ref(struct decoder *decoder, const struct value *spec)
{
    const struct value *ref = read_object(decoder, spec, "claimRef");
    if (!ref)
        return (struct claim_ref){0};
    const char *ns = read_text(decoder, ref, "namespace", "");
    const char *key =
        arena_printf(&decoder->arena, "%s/%s", ns, read_text(decoder, ref, "name", ""));
    return (struct claim_ref){key, read_text(decoder, ref, "uid", "")};
}

struct object *volume_decode(struct decoder *decoder, const struct value *root)
{
    struct parts parts = read_parts(decoder, root);
    struct volume *volume = decoder_begin(decoder, KIND_VOLUME, sizeof *volume, parts.metadata);
    decoder_note(decoder, volume->object.version); /* A promise lasts for one version. */
    volume->terms = read_terms(decoder, parts, read_object(decoder, parts.spec, "capacity"));
    volume->object.group = volume->terms.class_name;
    volume->labels = read_labels(decoder, parts.metadata, "labels");
    volume->zones = zones_of(&decoder->arena, volume->labels);
    volume->node_affinity =
        read_node_selector(decoder, read_object(decoder, parts.spec, "nodeAffinity"), "required");
    volume->attachable = read_attachable(decoder, parts.spec);
    volume->claim = read_claim_ref(decoder, parts.spec);
    /* A manifest has no phase yet, and would soon have this one. */
    volume->available =
        text_equal(read_text(decoder, parts.status, "phase", "Available"), "Available");
    volume->terminating = value_get(parts.metadata, "deletionTimestamp") != NULL;
    return decoder_finish(decoder, &volume->object);
}

static const struct node_selector *read_topologies(struct decoder *decoder,
                                                   const struct value *root)
{
    const struct value *terms = read_array(decoder, root, "allowedTopologies");
    if (!value_count(terms))
        return NULL;
    struct node_selector *selector = arena_alloc(&decoder->arena, 1, sizeof *selector);
    selector->items = arena_alloc(&decoder->arena, terms->count, sizeof *selector->items);
    VALUE_FOR_EACH (term, terms) {
        const struct value *all = read_array(decoder, term, "matchLabelExpressions");
        struct selector *labels = &selector->items[selector->count++].labels;
        labels->items = arena_alloc(&decoder->arena, value_count(all), sizeof *labels->items);
        VALUE_FOR_EACH (one, all) {
            const char *key = read_text(decoder, one, "key", "");
            labels->items[labels->count++] =
                (struct requirement){key, MATCH_IN, read_strings(decoder, one, "values")};
        }
    }
    return selector;
}

struct object *storage_class_decode(struct decoder *decoder, const struct value *root)
{
    static const char *const modes[] = {"", "Immediate", "WaitForFirstConsumer"};
    struct parts parts = read_parts(decoder, root);
    struct storage_class *class =
        decoder_begin(decoder, KIND_STORAGE_CLASS, sizeof *class, parts.metadata);
    const char *provisioner = read_text(decoder, root, "provisioner", NULL);
    class->provisioner = text_equal(provisioner, NO_PROVISIONER) ? NULL : provisioner;
    class->attachable = provisioner_attachable(provisioner);
    class->topology = read_topologies(decoder, root);
    int mode = read_choice(decoder, root, "volumeBindingMode", modes, COUNT_OF(modes));
    class->waits_for_pod = text_equal(modes[mode], "WaitForFirstConsumer");
    class->is_default =
        text_equal(read_text(decoder, parts.annotations, DEFAULT_CLASS_ANNOTATION, NULL), "true");
    return decoder_finish(decoder, &class->object);
}

struct object *csi_node_decode(struct decoder *decoder, const struct value *root)
{
    struct parts parts = read_parts(decoder, root);
    struct csi_node *node = decoder_begin(decoder, KIND_CSI_NODE, sizeof *node, parts.metadata);
    const struct value *drivers = read_array(decoder, parts.spec, "drivers");
    node->limits = arena_alloc(&decoder->arena, value_count(drivers), sizeof *node->limits);
    VALUE_FOR_EACH (driver, drivers) {
        const char *name = read_text(decoder, driver, "name", "");
        int64_t count = read_int(decoder, read_object(decoder, driver, "allocatable"), "count", -1);
        if (count >= 0)
            node->limits[node->limit_count++] = (struct attach_limit){name, count};
    }
    node->migrated_plugins = text_split_list(
        &decoder->arena, read_text(decoder, parts.annotations, MIGRATED_ANNOTATION, NULL));
    return decoder_finish(decoder, &node->object);
}

struct object *csi_driver_decode(struct decoder *decoder, const struct value *root)
{
    struct parts parts = read_parts(decoder, root);
    struct csi_driver *driver =
        decoder_begin(decoder, KIND_CSI_DRIVER, sizeof *driver, parts.metadata);
    driver->reports_capacity = read_bool(decoder, parts.spec, "storageCapacity");
    return decoder_finish(decoder, &driver->object);
}

struct object *capacity_decode(struct decoder *decoder, const struct value *root)
{
    struct storage_capacity *capacity = decoder_begin(decoder, KIND_CAPACITY, sizeof *capacity,
                                                      read_object(decoder, root, "metadata"));
    capacity->object.group = read_text(decoder, root, "storageClassName", "");
    capacity->nodes = read_label_selector(decoder, root, "nodeTopology");
    const struct value *largest = value_get(root, "maximumVolumeSize");
    if (!largest)
        largest = value_get(root, "capacity");
    capacity->largest_bytes = largest ? read_quantity(decoder, largest, IN_UNITS).amount : -1;
    return decoder_finish(decoder, &capacity->object);
}

struct object *attachment_decode(struct decoder *decoder, const struct value *root)
{
    struct parts parts = read_parts(decoder, root);
    struct attachment *attachment =
        decoder_begin(decoder, KIND_ATTACHMENT, sizeof *attachment, parts.metadata);
    attachment->object.group = read_text(decoder, parts.spec, "nodeName", "");
    attachment->driver = read_text(decoder, parts.spec, "attacher", "");
    attachment->volume_name = read_text(decoder, read_object(decoder, parts.spec, "source"),
                                        "persistentVolumeName", NULL);
    return decoder_finish(decoder, &attachment->object);
}

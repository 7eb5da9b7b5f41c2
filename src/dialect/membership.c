#include "dialect/membership.h"

#include "dialect/kinds.h"

#define COSCHEDULING_LABEL "scheduling.x-k8s.io/pod-group"
#define OLD_COSCHEDULING_LABEL "pod-group.scheduling.sigs.k8s.io"
#define QUEUE_ANNOTATION "scheduling.volcano.sh/queue-name"
#define JOB_QUEUE_KEY "volcano.sh/queue-name"
#define ROLE_KEY "volcano.sh/task-spec"
#define PREEMPTABLE_KEY "volcano.sh/preemptable"

static const struct closeness_keys topology_annotations = {
    "volcano.sh/network-topology-mode",
    "volcano.sh/network-topology-highest-tier",
    "allot.dev/network-topology-tier-name",
};

const struct value *controller_reference(const struct value *metadata)
{
    return value_find(value_get(metadata, "ownerReferences"), "controller", "true");
}

struct owner owner_referred_to(const struct value *reference)
{
    enum kind kind =
        kind_named(value_get_text(reference, "apiVersion"), value_get_text(reference, "kind"));
    if (!kind_is_gang_spec(kind) || kind_is_group(kind))
        return NO_OWNER;
    return (struct owner){kind, text_or(value_get_text(reference, "name"), ""),
                          text_or(value_get_text(reference, "uid"), "")};
}

struct closeness read_closeness(struct decoder *decoder, const struct value *parent,
                                struct closeness_keys keys)
{
    enum {
        UNSET,
        HARD,
        SOFT
    };
    static const char *const modes[] = {[UNSET] = "", [HARD] = "hard", [SOFT] = "soft"};
    int mode = read_choice(decoder, parent, keys.mode, modes, COUNT_OF(modes));
    int64_t tier = read_int_between(decoder, parent, keys.tier, 0, INT32_MAX);
    const char *tier_name = read_shared_text(decoder, parent, keys.tier_name, NULL);
    bool has_tier = value_get(parent, keys.tier) != NULL;
    if (has_tier && tier_name)
        decoder_fault(decoder, decoder_complaint(decoder, value_get(parent, keys.tier_name),
                                                 "cannot be given together with %s", keys.tier));
    if (mode == UNSET && !has_tier && !tier_name)
        return (struct closeness){0};
    return (struct closeness){true, mode != SOFT, has_tier ? tier : ANY_TIER, tier_name};
}

struct membership read_gang_wishes(struct decoder *decoder, const struct value *annotations)
{
    struct membership wishes = {0};
    wishes.queue = read_shared_text(decoder, annotations, QUEUE_ANNOTATION, NULL);
    wishes.least = read_int_between(decoder, annotations, MINIMUM_ANNOTATION, 0, INT32_MAX);
    wishes.closeness = read_closeness(decoder, annotations, topology_annotations);
    return wishes;
}

const char *read_gang_name(struct decoder *decoder, const struct value *metadata)
{
    const struct value *annotations = value_get(metadata, "annotations");
    const struct value *labels = value_get(metadata, "labels");
    bool starts_together = read_gang_wishes(decoder, annotations).least > 1;
    const char *name =
        starts_together ? read_text(decoder, controller_reference(metadata), "uid", NULL) : NULL;
    name = read_text(decoder, labels, OLD_COSCHEDULING_LABEL, name);
    name = read_text(decoder, labels, COSCHEDULING_LABEL, name);
    return text_or(read_text(decoder, annotations, GROUP_ANNOTATION, name), NULL);
}

static const char *annotation_or_label(struct decoder *decoder, const struct value *metadata,
                                       const char *key)
{
    const char *label = read_shared_text(decoder, value_get(metadata, "labels"), key, NULL);
    return read_shared_text(decoder, value_get(metadata, "annotations"), key, label);
}

/* As in Volcano, a value that cannot be read shields. */
bool read_shielded(struct decoder *decoder, const struct value *metadata)
{
    const char *text = annotation_or_label(decoder, metadata, PREEMPTABLE_KEY);
    bool preemptable = false;
    return text && !(text_to_bool(text, &preemptable) && preemptable);
}

static void name_spec(struct decoder *decoder, const struct pod *pod, enum kind kind,
                      const char *name, struct membership *membership)
{
    membership->kind = kind;
    struct arena scratch = {0};
    membership->spec_key =
        decoder_share(decoder, kind_key(kind, pod->object.ns, name, "", &scratch));
    arena_free(&scratch);
    decoder_note(decoder, kinds[kind].resource);
    decoder_note(decoder, name);
}

static struct membership read_asked(struct decoder *decoder, const struct value *metadata,
                                    struct owner owner, struct pod *pod)
{
    const struct value *annotations = value_get(metadata, "annotations");
    const char *group = read_shared_text(decoder, annotations, GROUP_ANNOTATION, NULL);
    const char *labelled = text_or(labels_get(pod->labels, COSCHEDULING_LABEL),
                                   labels_get(pod->labels, OLD_COSCHEDULING_LABEL));
    struct membership membership =
        group ? (struct membership){0} : read_gang_wishes(decoder, annotations);
    if (group) {
        name_spec(decoder, pod, KIND_POD_GROUP, group, &membership);
        membership.queue = read_shared_text(decoder, annotations, QUEUE_ANNOTATION,
                                            annotation_or_label(decoder, metadata, JOB_QUEUE_KEY));
        pod->role = annotation_or_label(decoder, metadata, ROLE_KEY);
    } else if (!text_empty(labelled)) {
        name_spec(decoder, pod, KIND_COSCHEDULING_GROUP, labelled, &membership);
    } else if (owner.kind != KIND_COUNT) {
        name_spec(decoder, pod, owner.kind, owner.name, &membership);
        membership.owner_uid = decoder_share(decoder, owner.uid);
        decoder_note(decoder, owner.uid);
    } else {
        return (struct membership){.queue = membership.queue}; /* It has nobody to start with. */
    }
    return membership;
}

static bool ask_the_same(const struct membership *a, const struct membership *b)
{
    const struct closeness *near_a = &a->closeness;
    const struct closeness *near_b = &b->closeness;
    return a->kind == b->kind && text_equal(a->spec_key, b->spec_key) &&
           text_equal(a->owner_uid, b->owner_uid) && text_equal(a->queue, b->queue) &&
           a->least == b->least && near_a->wanted == near_b->wanted &&
           near_a->required == near_b->required && near_a->tier == near_b->tier &&
           text_equal(near_a->tier_name, near_b->tier_name);
}

void read_membership(struct decoder *decoder, const struct value *metadata, struct owner owner,
                     struct pod *pod)
{
    const struct membership asked = read_asked(decoder, metadata, owner, pod);
    const struct membership *usual = glossary_record(decoder->glossary, &asked, sizeof asked);
    pod->membership = usual && ask_the_same(usual, &asked)
                          ? usual
                          : arena_copy(&decoder->arena, &asked, 1, sizeof asked);
}

#include "dialect/gangs.h"

#include "base/number.h"
#include "dialect/amounts.h"
#include "dialect/dialect.h"
#include "dialect/membership.h"
#include "dialect/selectors.h"
#include "dialect/statuses.h"
#include "dialect/workload.h"

/* Volcano's controller makes such a group, named after their owner, for pods that name none. */
#define AUTOMATIC_PREFIX "podgroup-"

/* Each pod of a gang is tried against each of its roles and rules. A Job has up to 1,000 tasks. */
#define ROLES_MAX 1000
#define PART_RULE_VALUES_MAX 16000

static struct gang_spec *begin(struct decoder *decoder, enum kind kind,
                               const struct value *metadata)
{
    struct gang_spec *gang = decoder_begin(decoder, kind, sizeof *gang, metadata);
    gang->created_ms = read_time(decoder, metadata, "creationTimestamp", INT64_MAX);
    return gang;
}

static int64_t read_count(struct decoder *decoder, const struct value *parent, const char *key)
{
    return read_int_between(decoder, parent, key, 0, INT32_MAX);
}

static struct closeness read_topology(struct decoder *decoder, const struct value *parent)
{
    const struct closeness_keys keys = {"mode", "highestTierAllowed", "highestTierName"};
    return read_closeness(decoder, read_object(decoder, parent, "networkTopology"), keys);
}

static void read_roles(struct decoder *decoder, const struct value *spec, struct gang_spec *gang)
{
    const struct value *map =
        decoder_cap(decoder, read_object(decoder, spec, "minTaskMember"), ROLES_MAX);
    gang->roles = arena_alloc(&decoder->arena, value_count(map), sizeof *gang->roles);
    VALUE_FOR_EACH (member, map) {
        decoder_note(decoder, member->key);
        gang->roles[gang->role_count++] = (struct role_rule){
            arena_strdup(&decoder->arena, member->key), read_count(decoder, map, member->key)};
    }
}

static void read_parts(struct decoder *decoder, const struct value *spec, struct gang_spec *gang)
{
    const struct value *array =
        decoder_cap(decoder, read_array(decoder, spec, "subGroupPolicy"), ROLES_MAX);
    if (value_span(array) > PART_RULE_VALUES_MAX) {
        DECODER_REFUSE(decoder, array, "has more than %d values", PART_RULE_VALUES_MAX);
        return;
    }
    gang->parts = arena_alloc(&decoder->arena, value_count(array), sizeof *gang->parts);
    VALUE_FOR_EACH (item, array) {
        struct part_rule *rule = &gang->parts[gang->part_count++];
        rule->name = read_text(decoder, item, "name", "");
        rule->labels = read_label_selector(decoder, item, "labelSelector");
        rule->keys = read_strings(decoder, item, "matchLabelKeys");
        rule->size = max64(1, read_count(decoder, item, "subGroupSize"));
        rule->least_parts = read_count(decoder, item, "minSubGroups");
        rule->closeness = read_topology(decoder, item);
    }
}

/* Controllers write the list as a ResourceQuota's usage. Beside a slice's size, the count of cards
 * is one of slots. */
static bool is_cluster_resource(const struct dialect *dialect, struct amounts all, const char *name)
{
    const struct vendor *vendor = dialect_vendor_for(dialect, name);
    if (text_starts_with(name, "requests.") || text_starts_with(name, "limits.") ||
        text_starts_with(name, "count/"))
        return false;
    if (!vendor || text_equal(name, vendor->memory) || text_equal(name, vendor->cores))
        return true;
    return text_equal(name, vendor->family.resource) &&
           !amounts_find(all, text_or(vendor->memory, "")) &&
           !amounts_find(all, text_or(vendor->memory_percent, ""));
}

static struct amounts read_least_resources(struct decoder *decoder, const struct value *spec)
{
    struct amounts all = read_amounts(decoder, spec, "minResources");
    struct amounts kept = {arena_alloc(&decoder->arena, all.count, sizeof *kept.items), 0};
    for (size_t i = 0; i < all.count; i++) {
        if (all.items[i].milli && is_cluster_resource(decoder->dialect, all, all.items[i].resource))
            kept.items[kept.count++] = all.items[i];
    }
    return kept;
}

static bool is_automatic(struct decoder *decoder, const struct value *metadata, const char *name)
{
    const char *owner_uid = peek_text(decoder, value_get(controller_reference(metadata), "uid"));
    return text_starts_with(name, AUTOMATIC_PREFIX) &&
           text_equal(name + sizeof AUTOMATIC_PREFIX - 1, owner_uid);
}

struct object *pod_group_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *metadata = read_object(decoder, root, "metadata");
    const struct value *spec = read_object(decoder, root, "spec");
    struct gang_spec *gang = begin(decoder, KIND_POD_GROUP, metadata);
    gang->least = read_count(decoder, spec, "minMember");
    gang->succeeded_gone =
        read_count(decoder, value_get(metadata, "annotations"), SUCCEEDED_GONE_ANNOTATION);
    read_roles(decoder, spec, gang);
    read_parts(decoder, spec, gang);
    gang->least_resources = read_least_resources(decoder, spec);
    gang->closeness = read_topology(decoder, spec);
    gang->queue = read_text(decoder, spec, "queue", NULL);
    gang->priority_class = read_text(decoder, spec, "priorityClassName", NULL);
    gang->shielded = read_shielded(decoder, metadata);
    gang->automatic = is_automatic(decoder, metadata, gang->object.name);
    gang->rules_digest = decoder_digest(decoder);
    gang->shown = read_gang_status(decoder, root);
    return decoder_finish(decoder, &gang->object);
}

struct object *coscheduling_group_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *spec = read_object(decoder, root, "spec");
    struct gang_spec *gang =
        begin(decoder, KIND_COSCHEDULING_GROUP, read_object(decoder, root, "metadata"));
    gang->least = read_count(decoder, spec, "minMember");
    gang->least_resources = read_least_resources(decoder, spec);
    gang->rules_digest = decoder_digest(decoder);
    return decoder_finish(decoder, &gang->object);
}

static const char *read_why_too_few(struct decoder *decoder, const struct value *root,
                                    const struct gang_spec *gang)
{
    if (gang->shrunk && gang->object.kind == KIND_REPLICA_SET)
        return "its ReplicaSet is scaled below that, as in a rolling update whose maxSurge and "
               "maxUnavailable add up to less";
    if (gang->shrunk)
        return "its owner asks for fewer";
    const char *policy = read_text(decoder, value_get(root, "spec"), "podManagementPolicy", NULL);
    if (gang->object.kind == KIND_STATEFUL_SET && !text_equal(policy, "Parallel"))
        return "its StatefulSet makes them one at a time, unless podManagementPolicy is Parallel";
    return NULL;
}

/* The counts change all the time, so they are read only for a gang. */
static void read_progress(struct decoder *decoder, const struct value *root, int64_t least,
                          struct gang_spec *gang)
{
    bool is_job = gang->object.kind == KIND_BATCH_JOB;
    bool is_ending =
        peek_text(decoder, value_get(value_get(root, "metadata"), "deletionTimestamp")) != NULL;
    int64_t wanted = is_ending ? 0 : workload_read_wanted(decoder, root, is_job);
    gang->shown.succeeded =
        is_job ? read_count(decoder, value_get(root, "status"), "succeeded") : 0;
    gang->shrunk = !wanted || add64(wanted, gang->shown.succeeded) < least;
    gang->why_too_few = read_why_too_few(decoder, root, gang);
}

static struct object *workload_gang_decode(struct decoder *decoder, const struct value *root,
                                           enum kind kind)
{
    const struct value *metadata = read_object(decoder, root, "metadata");
    const struct value *template = value_get(value_get(root, "spec"), "template");
    struct gang_spec *gang = begin(decoder, kind, metadata);
    struct membership own = read_gang_wishes(decoder, value_get(metadata, "annotations"));
    gang->least = own.least;
    gang->queue = own.queue;
    gang->closeness = own.closeness;
    gang->shielded = read_shielded(decoder, metadata);
    if (own.least > 1 || own.queue || own.closeness.wanted || decoder->fault)
        gang->rules_digest = decoder_digest(decoder);

    /* Only its pods count their template's annotations, but those can make it a gang too. */
    struct decoder aside = {.root = root};
    int64_t least =
        own.least
            ? own.least
            : read_gang_wishes(&aside, value_get(value_get(template, "metadata"), "annotations"))
                  .least;
    decoder_free(&aside);
    if (least > 1)
        read_progress(decoder, root, least, gang);
    decoder_note(decoder, gang->shrunk ? "" : NULL);
    return decoder_finish(decoder, &gang->object);
}

struct object *replica_set_decode(struct decoder *decoder, const struct value *root)
{
    return workload_gang_decode(decoder, root, KIND_REPLICA_SET);
}

struct object *stateful_set_decode(struct decoder *decoder, const struct value *root)
{
    return workload_gang_decode(decoder, root, KIND_STATEFUL_SET);
}

struct object *batch_job_decode(struct decoder *decoder, const struct value *root)
{
    return workload_gang_decode(decoder, root, KIND_BATCH_JOB);
}

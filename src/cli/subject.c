#include "cli/subject.h"

#include <string.h>

#include "base/json_path.h"
#include "control/job_phase.h"
#include "control/keys.h"
#include "dialect/membership.h"
#include "view/age.h"

#define VOLCANO_BATCH "batch.volcano.sh/v1alpha1"
#define VOLCANO_SCHEDULING "scheduling.volcano.sh/v1beta1"
#define EVENTS_SHOWN_MAX 3

struct subject_kind {
    const char *name, *api_version, *resource;
    const char *types; /* What users may call it. */
    bool (*owns)(const json_t *object, const json_t *pod);
};

static const char *metadata_entry(const json_t *object, const char *map, const char *key)
{
    return json_string_value(
        json_object_get(json_object_get(json_at(object, "metadata"), map), key));
}

static bool labels_job(const json_t *job, const json_t *pod)
{
    return text_equal(metadata_entry(pod, "labels", JOB_NAME_KEY),
                      json_text_at(job, "metadata.name"));
}

static bool names_group(const json_t *group, const json_t *pod)
{
    return text_equal(metadata_entry(pod, "annotations", GROUP_ANNOTATION),
                      json_text_at(group, "metadata.name"));
}

static bool controls(const json_t *owner, const json_t *pod)
{
    return json_find(json_at(pod, "metadata.ownerReferences"), "uid",
                     json_text_at(owner, "metadata.uid")) != NULL;
}

/* A Deployment's ReplicaSets are named after it and the hash that their pods carry. */
static bool deploys(const json_t *deployment, const json_t *pod)
{
    char *set = text_printf("%s-%s", json_text_at(deployment, "metadata.name"),
                            text_or(metadata_entry(pod, "labels", "pod-template-hash"), ""));
    bool does = json_find(json_at(pod, "metadata.ownerReferences"), "name", set) != NULL;
    free(set);
    return does;
}

/* In the order in which a bare name is looked for. */
enum {
    POD,
    VOLCANO_JOB,
    GROUP,
};

static const struct subject_kind subject_kinds[] = {
    [POD] = {"Pod", "v1", "pods", "pod,pods,po", NULL},
    [VOLCANO_JOB] = {"Job", VOLCANO_BATCH, "jobs", "job,jobs,vcjob,vj,job.batch.volcano.sh",
                     labels_job},
    [GROUP] = {"PodGroup", VOLCANO_SCHEDULING, "podgroups", "podgroup,podgroups,pg", names_group},
    {"Job", "batch/v1", "jobs", "job,jobs,job.batch", controls},
    {"Deployment", "apps/v1", "deployments", "deployment,deployments,deploy,deployment.apps",
     deploys},
    {"StatefulSet", "apps/v1", "statefulsets", "statefulset,statefulsets,sts,statefulset.apps",
     controls},
};

static bool answers_to(const struct subject_kind *kind, const char *type)
{
    struct arena arena = {0};
    struct strings types = text_split_list(&arena, kind->types);
    bool does = !type;
    for (size_t i = 0; !does && i < types.count; i++)
        does = strcasecmp(types.items[i], type) == 0;
    arena_free(&arena);
    return does;
}

bool subject_type_is_known(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(subject_kinds); i++) {
        if (answers_to(&subject_kinds[i], type))
            return true;
    }
    return false;
}

static json_t *get(struct client *client, const struct subject_kind *kind, const char *ns,
                   const char *name, struct err *err)
{
    const struct api_target target = {kind->api_version, kind->resource, ns, .name = name};
    const struct value *object = name ? client_get(client, target, err) : NULL;
    return object ? json_from_value(object) : NULL;
}

/* A refusal is told only if no kind could be looked at, as RBAC forbids absent kinds too. */
static bool find_object(struct subject *subject, struct client *client, struct err *err)
{
    bool has_looked = false;
    struct err refusal = {0};
    for (size_t i = 0; i < COUNT_OF(subject_kinds); i++) {
        subject->kind = &subject_kinds[i];
        if (!answers_to(subject->kind, subject->type))
            continue;
        subject->object = get(client, subject->kind, subject->ns, subject->name, err);
        if (subject->object)
            return true;
        if (client->status != STATUS_NOT_FOUND && client->status != STATUS_FORBIDDEN)
            return false;
        has_looked |= client->status == STATUS_NOT_FOUND;
        refusal = *refusal.text ? refusal : *err;
    }
    *err = refusal;
    return has_looked &&
           err_set(err, "namespace %s has no %s named %s", subject->ns,
                   text_or(subject->type, "pod or job"), text_excerpt(subject->name).text);
}

static void keep_own_pod(void *context, const struct value *item)
{
    struct subject *subject = context;
    json_t *pod = json_from_value(item);
    if (subject->kind->owns(subject->object, pod))
        json_array_append(subject->pods, pod);
    json_decref(pod);
}

bool subject_is_pod(const struct subject *subject)
{
    return subject->kind == &subject_kinds[POD];
}

bool subject_find(struct subject *subject, struct client *client, struct err *err)
{
    if (!find_object(subject, client, err))
        return false;
    subject->pods = json_array();
    if (subject->kind == &subject_kinds[VOLCANO_JOB])
        subject->job = json_incref(subject->object);
    if (!subject_is_pod(subject)) {
        const struct list_query query = {.target = {"v1", "pods", .ns = subject->ns}};
        return client_list(client, &query, keep_own_pod, subject, err);
    }
    json_array_append(subject->pods, subject->object);
    subject->job = get(client, &subject_kinds[VOLCANO_JOB], subject->ns,
                       metadata_entry(subject->object, "labels", JOB_NAME_KEY), err);
    return true;
}

void subject_free(struct subject *subject)
{
    json_decref(subject->object);
    json_decref(subject->job);
    json_decref(subject->pods);
}

static enum job_phase phase_of(const json_t *job)
{
    return job_phase_named(json_text_at(job, "status.state.phase"));
}

bool subject_awaits_pods(const struct subject *subject)
{
    return subject->job && phase_of(subject->job) <= JOB_PENDING;
}

static bool has_ended(const json_t *pod)
{
    const char *phase = json_text_at(pod, "status.phase");
    return text_equal(phase, "Succeeded") || text_equal(phase, "Failed") ||
           json_at(pod, "metadata.deletionTimestamp");
}

static bool pod_waits(const json_t *pod)
{
    return !has_ended(pod) && !json_at(pod, "spec.nodeName");
}

struct recording {
    const struct subject *subject;
    struct client *client;
    struct arena *arena;
    struct answer *answer;
};

/* `from` has a reason and a message. What has been said is not said again. */
static void record(const struct recording *recording, const char *source, const json_t *from)
{
    struct answer *answer = recording->answer;
    const char *reason = text_or(json_text_at(from, "reason"), json_text_at(from, "phase"));
    const char *message = text_or(json_text_at(from, "message"), "");
    for (size_t i = 0; *message && i < answer->records.count; i++) {
        if (text_equal(answer->records.items[i].message, message))
            return;
    }
    if (reason)
        VEC_PUSH(&answer->records, (struct record){source, arena_strdup(recording->arena, reason),
                                                   arena_strdup(recording->arena, message)});
}

static const char *source_of(const struct recording *recording, const char *kind,
                             const json_t *object)
{
    return arena_printf(recording->arena, "%s %s", kind, json_text_at(object, "metadata.name"));
}

static void record_condition(const struct recording *recording, const char *kind,
                             const json_t *object, const char *type, const char *status)
{
    const json_t *condition = json_find(json_at(object, "status.conditions"), "type", type);
    if (text_equal(json_text_at(condition, "status"), status))
        record(recording, source_of(recording, kind, object), condition);
}

static void record_pod(const struct recording *recording, const json_t *pod)
{
    const char *source = source_of(recording, "Pod", pod);
    const json_t *containers = json_at(pod, "status.containerStatuses");
    record_condition(recording, "Pod", pod, "PodScheduled", "False");
    if (json_at(pod, "status.reason"))
        record(recording, source, json_at(pod, "status"));
    for (size_t i = 0; i < json_array_size(containers); i++)
        record(recording, source, json_at(json_array_get(containers, i), "state.waiting"));
}

static void record_group(const struct recording *recording, const json_t *pod)
{
    const struct subject *subject = recording->subject;
    const char *name = metadata_entry(pod, "annotations", GROUP_ANNOTATION);
    if (subject->kind == &subject_kinds[GROUP])
        name = subject->name;
    else if (!name && subject->job)
        name = arena_printf(recording->arena, "%s-%s", json_text_at(subject->job, "metadata.name"),
                            json_text_at(subject->job, "metadata.uid"));
    struct err ignored;
    json_t *group = get(recording->client, &subject_kinds[GROUP], subject->ns, name, &ignored);
    record_condition(recording, "PodGroup", group, "Unschedulable", "True");
    json_decref(group);
}

static const char *time_of(const json_t *event)
{
    return text_or(json_text_at(event, "lastTimestamp"),
                   text_or(json_text_at(event, "metadata.creationTimestamp"), ""));
}

static void keep_newest_first(void *context, const struct value *item)
{
    json_t *event = json_from_value(item);
    size_t place = 0;
    while (place < json_array_size(context) &&
           strcmp(time_of(json_array_get(context, place)), time_of(event)) > 0)
        place++;
    json_array_insert_new(context, place, event);
}

/* A pod's condition has the scheduler's last word, so its Events would only add older ones. */
static void record_events(const struct recording *recording, const json_t *object)
{
    const char *selector = arena_printf(
        recording->arena, "type=Warning,reason!=FailedScheduling,involvedObject.uid=%s",
        json_text_at(object, "metadata.uid"));
    const struct list_query query = {{"v1", "events", .ns = recording->subject->ns},
                                     .field_selector = selector};
    json_t *events = json_array();
    struct err ignored;
    client_list(recording->client, &query, keep_newest_first, events, &ignored);
    for (size_t i = 0; i < json_array_size(events) && i < EVENTS_SHOWN_MAX; i++) {
        const json_t *event = json_array_get(events, i);
        record(recording,
               arena_printf(recording->arena, "Event, %s ago",
                            age_of(time_of(event), loop_unix_ms()).text),
               event);
    }
    json_decref(events);
}

/* Returns the pod whose records tell most: the first that waits, else the first. */
static const json_t *count_pods(const struct subject *subject, struct answer *answer)
{
    const json_t *telling = json_array_get(subject->pods, 0);
    for (size_t i = 0; i < json_array_size(subject->pods); i++) {
        const json_t *pod = json_array_get(subject->pods, i);
        if (pod_waits(pod) && !answer->waiting++)
            telling = pod;
        answer->ended += has_ended(pod);
    }
    answer->bound = json_array_size(subject->pods) - answer->waiting - answer->ended;
    return telling;
}

static enum outlook outlook_of(const struct subject *subject, const struct answer *answer)
{
    if (answer->waiting)
        return OUTLOOK_WAITS;
    if (answer->bound)
        return OUTLOOK_BOUND;
    if (answer->ended || (subject->job && !job_is_active(phase_of(subject->job))))
        return OUTLOOK_ENDED;
    return subject_awaits_pods(subject) ? OUTLOOK_WAITS : OUTLOOK_NO_PODS;
}

void subject_describe(const struct subject *subject, struct client *client, struct arena *arena,
                      struct answer *answer)
{
    const struct recording recording = {subject, client, arena, answer};
    const json_t *pod = count_pods(subject, answer);
    answer->kind = subject->kind->name;
    answer->ns = subject->ns;
    answer->name = subject->name;
    answer->outlook = outlook_of(subject, answer);
    if (subject_is_pod(subject) && answer->bound)
        answer->message =
            arena_printf(arena, "it is on node %s", json_text_at(pod, "spec.nodeName"));
    record_pod(&recording, pod);
    if (answer->outlook == OUTLOOK_WAITS || answer->outlook == OUTLOOK_NO_PODS)
        record_group(&recording, pod);
    if (subject->job && (json_at(subject->job, "status.state.message") || !answer->waiting))
        record(&recording, source_of(&recording, "Job", subject->job),
               json_at(subject->job, "status.state"));
    record_events(&recording, subject->object);
    if (pod && !subject_is_pod(subject))
        record_events(&recording, pod);
    if (subject->job && phase_of(subject->job) == JOB_NEW)
        VEC_PUSH(&answer->notes,
                 "No controller has taken up the Job. Is allot controller running?");
}

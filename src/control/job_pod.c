#include "control/job_pod.h"

#include "control/draft.h"
#include "control/keys.h"

#define QUEUE_KEY "volcano.sh/queue-name"
#define LEAST_AVAILABLE_KEY "volcano.sh/jdb-min-available"

/* The Job's own that its pods get too. */
static const char *const inherited_labels[] = {"volcano.sh/preemptable",
                                               "volcano.sh/cooldown-time"};
static const char *const inherited_annotations[] = {
    "volcano.sh/preemptable", "volcano.sh/cooldown-time", "volcano.sh/revocable-zone",
    LEAST_AVAILABLE_KEY};

static void set_text(json_t *map, const char *key, const char *text)
{
    if (text)
        json_object_set_new(map, key, json_string(text));
}

/* The template's, then those that labels and annotations have in common. */
static json_t *begin_map(const struct draft *draft, const char *field, struct strings inherited)
{
    const struct job *job = draft->job;
    json_t *map = json_copy_object(value_get(value_get(draft->task->template, "metadata"), field));
    for (size_t i = 0; i < inherited.count; i++)
        set_text(map, inherited.items[i],
                 value_get_text(value_get(job->metadata, field), inherited.items[i]));
    set_text(map, JOB_NAME_KEY, job->identity->name);
    set_text(map, QUEUE_KEY, job->queue);
    set_text(map, TASK_KEY, draft->task->name);
    return json_with(map, TASK_INDEX_KEY, json_decimal(draft->index));
}

static json_t *make_labels(const struct draft *draft)
{
    json_t *labels = begin_map(draft, "labels", STRINGS_OF(inherited_labels));
    set_text(labels, JOB_NAMESPACE_KEY, draft->job->identity->ns);
    if (draft->task->partition_size)
        json_object_set_new(labels, PARTITION_KEY,
                            json_decimal(draft->index / draft->task->partition_size));
    return labels;
}

static json_t *make_annotations(const struct draft *draft, struct job_stamp stamp)
{
    static const char most_key[] = "volcano.sh/jdb-max-unavailable";
    const struct value *of_job = value_get(draft->job->metadata, "annotations");
    json_t *annotations = begin_map(draft, "annotations", STRINGS_OF(inherited_annotations));
    if (!value_get(of_job, LEAST_AVAILABLE_KEY))
        set_text(annotations, most_key, value_get_text(of_job, most_key));
    set_text(annotations, "scheduling.k8s.io/group-name", stamp.group_name);
    set_text(annotations, "volcano.sh/template-uid",
             arena_printf(draft->arena, "%s-%s", draft->job->identity->name, draft->task->name));
    set_text(annotations, "volcano.sh/numa-topology-policy",
             text_or(value_get_text(draft->task->value, "topologyPolicy"), NULL));
    json_object_set_new(annotations, JOB_VERSION_KEY, json_decimal(stamp.version));
    json_object_set_new(annotations, JOB_RETRIES_KEY, json_decimal(stamp.retries));
    return annotations;
}

/* A claim that is mounted twice is still one volume. */
static void mount_volumes(struct draft *draft)
{
    const struct job *job = draft->job;
    for (size_t i = 0; i < job->volume_count; i++) {
        size_t first = 0;
        while (!text_equal(job->volumes[first].claim_name, job->volumes[i].claim_name))
            first++;
        const char *name = arena_printf(draft->arena, "job-volume-%zu", first);
        json_t *mount =
            json_pack("{s:s, s:s}", "name", name, "mountPath", job->volumes[i].mount_path);
        if (first == i)
            draft_add_volume(draft, APP_CONTAINERS,
                             json_pack("{s:s, s:{s:s}}", "name", name, "persistentVolumeClaim",
                                       "claimName", job->volumes[i].claim_name),
                             mount);
        else
            draft_add_to_containers(draft, APP_CONTAINERS, "volumeMounts", mount);
    }
}

static void complete_spec(struct draft *draft)
{
    bool uses_host_network = false;
    value_to_bool(value_get(value_get(draft->task->template, "spec"), "hostNetwork"),
                  &uses_host_network);
    json_default_text(draft->spec, "schedulerName", draft->job->scheduler_name);
    json_default_text(draft->spec, "priorityClassName", draft->job->priority_class);
    if (uses_host_network)
        json_default_text(draft->spec, "dnsPolicy", "ClusterFirstWithHostNet");
    mount_volumes(draft);
}

json_t *job_claim_make(const struct job *job, const struct job_volume *volume)
{
    return json_with(owned_object(job->identity, API_CLAIM, volume->claim_name), "spec",
                     json_from_value(volume->claim_spec));
}

json_t *job_pod_make(const struct job *job, const struct task *task, int64_t index,
                     struct job_stamp stamp)
{
    struct arena arena = {0};
    json_t *pod = owned_object(job->identity, API_POD, job_pod_name(job, task, index, &arena));
    struct draft draft = {job,
                          task,
                          index,
                          json_object_get(pod, "metadata"),
                          json_copy_object(value_get(task->template, "spec")),
                          &arena};
    json_object_set_new(draft.metadata, "labels", make_labels(&draft));
    json_object_set_new(draft.metadata, "annotations", make_annotations(&draft, stamp));
    complete_spec(&draft);
    for (enum job_plugin plugin = 0; plugin < JOB_PLUGIN_COUNT; plugin++) {
        if (job->plugins.is_on[plugin])
            job_plugin_infos[plugin].fit_out(&draft);
    }
    arena_free(&arena);
    return json_with(pod, "spec", draft.spec);
}

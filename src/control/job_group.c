#include "control/job_group.h"

#include "base/merge_patch.h"
#include "base/number.h"
#include "control/keys.h"
#include "dialect/amounts.h"
#include "dialect/dialect.h"
#include "dialect/gangs.h"
#include "dialect/requests.h"
#include "model/usage.h"

struct ranked_task {
    const struct task *task;
    int64_t priority;
    int64_t counted; /* Of its pods, towards the Job's minimum. */
};

const char *job_group_name(const struct job *job, struct arena *arena)
{
    return arena_printf(arena, "%s-%s", job->identity->name, job->identity->uid);
}

static int64_t priority_of(struct round *round, const struct task *task)
{
    const char *name = value_get_text(value_get(task->template, "spec"), "priorityClassName");
    int64_t priority = 0;
    if (!text_empty(name))
        text_to_int(value_get_text(
                        round_read(round, round_get(round, API_PRIORITY_CLASS, "", name)), "value"),
                    &priority);
    return priority;
}

static int highest_first(const void *left, const void *right)
{
    const struct ranked_task *a = left;
    const struct ranked_task *b = right;
    return a->priority != b->priority ? compare64(b->priority, a->priority)
                                      : compare64(a->task - b->task, 0);
}

/* Each task's own minimum comes first, if the Job's covers them all. */
static struct ranked_task *choose_minimum(struct round *round, const struct job *job)
{
    struct ranked_task *ranked = arena_alloc(&round->arena, job->task_count, sizeof *ranked);
    bool covers_tasks = job->least >= job->least_of_tasks;
    int64_t left = job->least - (covers_tasks ? job->least_of_tasks : 0);
    for (size_t i = 0; i < job->task_count; i++)
        ranked[i] = (struct ranked_task){&job->tasks[i], priority_of(round, &job->tasks[i]),
                                         covers_tasks ? job->tasks[i].least : 0};
    sort(ranked, job->task_count, sizeof *ranked, highest_first);
    for (size_t i = 0; i < job->task_count; i++) {
        int64_t more = min64(left, ranked[i].task->replicas - ranked[i].counted);
        ranked[i].counted += more;
        left -= more;
    }
    return ranked;
}

/* With no vendors, the sizes of slices stay in the list, and tell a scheduler that
 * they are such. */
static void add_requests(struct tally *sum, const struct task *task, int64_t count)
{
    static const struct dialect no_vendors;
    const struct value *spec = value_get(task->template, "spec");
    struct decoder decoder = {spec, .dialect = &no_vendors};
    struct containers containers = read_containers(&decoder, spec, NULL);
    struct resources requests = read_pod_requests(&decoder, containers, spec, NULL);
    /* One name past the limit is enough for the scheduler to refuse the group, and say why. */
    for (size_t i = 0; count && i < requests.count && sum->sums.count <= RESOURCE_NAMES_MAX; i++)
        tally_add(sum, requests.items[i].name, resource_milli(&requests.items[i]) * count);
    free(containers.items);
    decoder_free(&decoder);
}

static json_t *least_resources(struct round *round, const struct job *job)
{
    const struct ranked_task *ranked = choose_minimum(round, job);
    struct tally sum = {0};
    for (size_t i = 0; i < job->task_count; i++)
        add_requests(&sum, ranked[i].task, ranked[i].counted);
    json_t *resources = json_amounts(tally_amounts(&sum));
    tally_free(&sum);
    return resources;
}

/* Whether the minimum needs pods that are made only once others run. It could then never be met. */
static bool waits_for_itself(const struct job *job)
{
    int64_t first_wave = 0;
    bool needs_later_role = false;
    for (const struct task *task = job->tasks; task < job->tasks + job->task_count; task++) {
        first_wave += task->depends_on.count ? 0 : task->replicas;
        needs_later_role |= task->depends_on.count && task->least;
    }
    return job->least > first_wave || (needs_later_role && job->least >= job->least_of_tasks);
}

/* With the schema's default, so that what is stored compares equal. */
static json_t *topology_of(const struct value *parent)
{
    const struct value *topology = value_get(parent, "networkTopology");
    json_t *copy = topology ? json_copy_object(topology) : NULL;
    if (copy)
        json_default_text(copy, "mode", "hard");
    return copy;
}

static json_t *sub_group_of(const struct task *task, bool counts)
{
    return json_pack("{s:s, s:I, s:I, s:{s:{s:s}}, s:[s], s:o*}", "name", task->name,
                     "subGroupSize", (json_int_t)task->partition_size, "minSubGroups",
                     (json_int_t)(counts ? task->least_partitions : 0), "labelSelector",
                     "matchLabels", TASK_KEY, task->name, "matchLabelKeys", PARTITION_KEY,
                     "networkTopology", topology_of(value_get(task->value, "partitionPolicy")));
}

/* The fields that can change while the Job runs. */
static json_t *changing_spec(struct round *round, const struct job *job)
{
    json_t *spec = json_pack("{s:o, s:s*}", "minResources", least_resources(round, job),
                             "priorityClassName", job->priority_class);
    bool only_first_wave = waits_for_itself(job);
    int64_t least_of_counted = 0;
    for (const struct task *task = job->tasks; task < job->tasks + job->task_count; task++) {
        bool counts = !only_first_wave || !task->depends_on.count;
        least_of_counted += counts ? task->least : 0;
        json_object_set_new(json_open_object(spec, "minTaskMember"), task->name,
                            json_integer(counts ? task->least : 0));
        if (task->partition_size)
            json_array_append_new(json_open_array(spec, "subGroupPolicy"),
                                  sub_group_of(task, counts));
    }
    return json_with(
        spec, "minMember",
        json_integer(only_first_wave ? min64(job->least, least_of_counted) : job->least));
}

json_t *job_group_make(struct round *round, const struct job *job)
{
    json_t *group = owned_object(job->identity, API_POD_GROUP, job_group_name(job, &round->arena));
    json_t *metadata = json_object_get(group, "metadata");
    json_t *spec = json_with(changing_spec(round, job), "queue", json_string(job->queue));
    json_object_set_new(metadata, "labels", json_copy_object(value_get(job->metadata, "labels")));
    json_object_set_new(metadata, "annotations",
                        json_copy_object(value_get(job->metadata, "annotations")));
    return json_with(group, "spec", json_with(spec, "networkTopology", topology_of(job->spec)));
}

static json_t *spec_change(struct round *round, const struct job *job, const struct value *group)
{
    json_t *shown = json_copy_object(value_get(group, "spec"));
    json_t *wanted = changing_spec(round, job);
    json_object_del(shown, "queue");
    json_object_del(shown, "networkTopology");
    json_t *change = merge_patch_between(shown, wanted);
    json_decref(shown);
    json_decref(wanted);
    return change;
}

/* A scheduler cannot tell the rest of a run from a new one, and would wait for the whole gang. */
static json_t *metadata_change(struct round *round, const struct value *group,
                               int64_t succeeded_gone)
{
    const struct value *annotations = value_get(value_get(group, "metadata"), "annotations");
    const char *wanted =
        succeeded_gone ? arena_printf(&round->arena, "%jd", (intmax_t)succeeded_gone) : "";
    if (text_equal(text_or(value_get_text(annotations, SUCCEEDED_GONE_ANNOTATION), ""), wanted))
        return NULL;
    return json_pack("{s:{s:s?}}", "annotations", SUCCEEDED_GONE_ANNOTATION, text_or(wanted, NULL));
}

json_t *job_group_update(struct round *round, const struct job *job, const struct value *group,
                         int64_t succeeded_gone)
{
    json_t *spec = spec_change(round, job, group);
    json_t *metadata = metadata_change(round, group, succeeded_gone);
    return spec || metadata ? json_pack("{s:o*, s:o*}", "metadata", metadata, "spec", spec) : NULL;
}

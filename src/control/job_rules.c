#include "control/job_rules.h"

#include <inttypes.h>
#include <string.h>

#include "base/graph.h"
#include "base/number.h"
#include "control/job_pod_size.h"
#include "dialect/containers.h"
#include "dialect/membership.h"

static bool is_dns_label(const char *text)
{
    size_t length = strlen(text);
    return length && length <= JOB_NAME_BYTES_MAX &&
           strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-") == length && text[0] != '-' &&
           text[length - 1] != '-';
}

static void check_dns_label(struct decoder *decoder, const struct value *value)
{
    const char *text = peek_text(decoder, value);
    if (!text_empty(text) && !is_dns_label(text))
        DECODER_REFUSE(decoder, value,
                       "is not a DNS label: up to 63 lower-case letters, digits and inner dashes");
}

void check_topology(struct decoder *decoder, const struct value *parent)
{
    read_closeness(decoder, read_object(decoder, parent, "networkTopology"),
                   (struct closeness_keys){"mode", "highestTierAllowed", "highestTierName"});
}

static void check_container(struct decoder *decoder, const struct container *container,
                            bool needs_whole_cpus)
{
    const struct value *resources = value_get(container->value, "resources");
    if (text_empty(value_get_text(container->value, "name")) ||
        text_empty(value_get_text(container->value, "image")))
        DECODER_REFUSE(decoder, container->value, "needs a name and an image");
    check_dns_label(decoder, value_get(container->value, "name"));
    read_resources(decoder, resources, "limits");
    read_resources(decoder, resources, "requests");
    const struct value *cpu = text_empty(value_get_text(container->requests, "cpu"))
                                  ? container_resource(container, "cpu")
                                  : value_get(container->requests, "cpu");
    if (needs_whole_cpus && !container->listed_as_init &&
        (!cpu || read_quantity(decoder, cpu, IN_UNITS).rounded))
        DECODER_REFUSE(decoder, cpu ? cpu : container->value,
                       "must be a whole number of CPUs, as the task has a topologyPolicy");
}

/* The API server judges the rest when the pods are made, and the Job's status then says so. */
static void check_template(struct decoder *decoder, const struct task *task)
{
    static const char *const restart_policies[] = {"", "Always", "OnFailure", "Never"};
    static const char *const numa_policies[] = {"", "none", "best-effort", "restricted",
                                                "single-numa-node"};
    const struct value *spec = read_object(decoder, task->template, "spec");
    bool needs_whole_cpus = read_choice(decoder, task->value, "topologyPolicy", numa_policies,
                                        COUNT_OF(numa_policies)) > 1;
    if (!value_count(read_array(decoder, spec, "containers")))
        DECODER_REFUSE(decoder, task->value, "lacks template.spec.containers");
    struct containers containers = read_containers(decoder, spec, NULL);
    for (size_t i = 0; i < containers.count; i++)
        check_container(decoder, &containers.items[i], needs_whole_cpus);
    free(containers.items);
    read_choice(decoder, spec, "restartPolicy", restart_policies, COUNT_OF(restart_policies));
    check_dns_label(decoder, value_get(spec, "hostname"));
    check_dns_label(decoder, value_get(spec, "subdomain"));
}

static const struct value *field_or_whole(const struct value *parent, const char *key)
{
    return value_get(parent, key) ? value_get(parent, key) : parent;
}

static void check_task(struct decoder *decoder, const struct job *job, const struct task *task)
{
    const struct value *least = field_or_whole(task->value, "minAvailable");
    const char *longest_name =
        job_pod_name(job, task, max64(0, task->replicas - 1), &decoder->arena);
    check_dns_label(decoder, value_get(task->value, "name"));
    if (job_task_named(job, task->name) != task)
        DECODER_REFUSE(decoder, field_or_whole(task->value, "name"), "is a duplicated task name");
    if (task->least > task->replicas)
        DECODER_REFUSE(decoder, least,
                       "has a minAvailable of more than the task's %" PRId64 " replicas",
                       task->replicas);
    if (task->least_partitions && task->least != task->least_partitions * task->partition_size)
        DECODER_REFUSE(decoder, least, "is not minPartitions x partitionSize");
    if (strlen(longest_name) > JOB_NAME_BYTES_MAX)
        DECODER_REFUSE(decoder, task->value,
                       "would have the pod %s, whose name is over %d characters",
                       text_excerpt(longest_name).text, JOB_NAME_BYTES_MAX);
    check_topology(decoder, value_get(task->value, "partitionPolicy"));
    check_template(decoder, task);
}

static void check_dependencies(struct decoder *decoder, const struct job *job)
{
    struct graph graph = {0};
    for (const struct task *task = job->tasks; task < job->tasks + job->task_count; task++) {
        VALUE_FOR_EACH (name, value_get(value_get(task->value, "dependsOn"), "name")) {
            const struct task *other = decoder->fault ? NULL : job_task_named(job, name->text);
            if (!other)
                DECODER_REFUSE(decoder, name, "is not the name of a task");
            else if (graph.edges.count == GRAPH_EDGES_MAX)
                DECODER_REFUSE(decoder, name, "takes the Job past %d dependencies",
                               GRAPH_EDGES_MAX);
            else
                graph_add_edge(&graph, (size_t)(task - job->tasks), (size_t)(other - job->tasks));
        }
    }
    if (graph_has_cycle(&graph, job->task_count))
        DECODER_REFUSE(decoder, value_get(job->spec, "tasks"),
                       "has a cycle in dependsOn, and must form a directed acyclic graph (DAG)");
    graph_free(&graph);
}

static void check_volumes(struct decoder *decoder, const struct job *job)
{
    struct map paths = {0};
    const struct job_volume *volume = job->volumes;
    VALUE_FOR_EACH (item, job->volume_count ? value_get(job->spec, "volumes") : NULL) {
        if (!*volume->mount_path)
            DECODER_REFUSE(decoder, item, "lacks mountPath");
        else if (map_get(&paths, volume->mount_path))
            DECODER_REFUSE(decoder, value_get(item, "mountPath"), "is a duplicated mountPath");
        map_put(&paths, volume++->mount_path, &paths);
    }
    map_free(&paths);
}

void job_check_rules(struct decoder *decoder, const struct job *job)
{
    if (strlen(job->identity->name) > JOB_NAME_BYTES_MAX)
        decoder_fault(decoder,
                      arena_printf(&decoder->arena, "metadata.name: %s is over %d characters",
                                   text_excerpt(job->identity->name).text, JOB_NAME_BYTES_MAX));
    if (!job->task_count)
        decoder_fault(decoder, "spec.tasks: there must be at least one task");
    for (size_t i = 0; i < job->task_count && !decoder->fault; i++)
        check_task(decoder, job, &job->tasks[i]);
    if (decoder->fault)
        return;
    if (job->least > (int64_t)job->slot_count)
        DECODER_REFUSE(decoder, field_or_whole(job->spec, "minAvailable"),
                       "is more than the %zu replicas of all tasks", job->slot_count);
    check_topology(decoder, job->spec);
    check_dependencies(decoder, job);
    check_volumes(decoder, job);
    job_plugins_check(decoder, job);
    job_check_pod_sizes(decoder, job);
}

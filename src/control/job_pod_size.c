#include "control/job_pod_size.h"

#include <string.h>

#include "control/draft.h"

#define REQUEST_MIB_MAX 3 /* The API server's. */

/* The least JSON that each takes. */
#define MOUNT_BYTES 32
#define HOST_VARIABLES_BYTES 160 /* The two that svc makes for a task. */

static int64_t address_bytes(const struct job *job, const char *task_name, bool lists_every_pod,
                             struct arena *arena)
{
    const struct task *task = job_task_named(job, task_name);
    if (!task)
        return 0;
    int64_t count = lists_every_pod ? task->replicas : task_host_count(task);
    return count * (int64_t)strlen(job_address(job, task, 0, arena));
}

static int64_t bytes_for_every_container(const struct job *job, struct arena *arena)
{
    const struct job_plugins *plugins = &job->plugins;
    const char *const roles[] = {plugins->tensorflow.ps, plugins->tensorflow.worker,
                                 plugins->tensorflow.chief, plugins->tensorflow.evaluator};
    int64_t bytes = 0;
    for (size_t i = 0; i < job->volume_count; i++)
        bytes += MOUNT_BYTES + (int64_t)strlen(job->volumes[i].mount_path);
    if (plugins->is_on[JOB_PLUGIN_SVC] && plugins->svc.injects_hosts)
        bytes += HOST_VARIABLES_BYTES * (int64_t)job->task_count;
    if (plugins->is_on[JOB_PLUGIN_SSH])
        bytes += (int64_t)strlen(plugins->ssh.path);
    for (size_t i = 0; plugins->is_on[JOB_PLUGIN_TENSORFLOW] && i < COUNT_OF(roles); i++)
        bytes += address_bytes(job, roles[i], true, arena);
    return bytes;
}

void job_check_pod_sizes(struct decoder *decoder, const struct job *job)
{
    const struct job_plugins *plugins = &job->plugins;
    int64_t common_bytes = bytes_for_every_container(job, &decoder->arena);
    for (const struct task *task = job->tasks; task < job->tasks + job->task_count; task++) {
        const struct value *spec = value_get(task->template, "spec");
        size_t containers = value_count(value_get(spec, "containers")) +
                            value_count(value_get(spec, "initContainers"));
        int64_t bytes = common_bytes;
        if (plugins->is_on[JOB_PLUGIN_MPI] && text_equal(task->name, plugins->mpi.master))
            bytes += address_bytes(job, plugins->mpi.worker, false, &decoder->arena);
        if (task->replicas && bytes * (int64_t)containers > REQUEST_MIB_MAX * MIB)
            DECODER_REFUSE(decoder, task->value,
                           "would have pods of more than %d MiB, as plugins and volumes add %jd "
                           "bytes to each of its %zu containers",
                           REQUEST_MIB_MAX, (intmax_t)bytes, containers);
    }
}

#include "control/job_plugins.h"

#include <stddef.h>
#include <string.h>

#include "control/frameworks.h"
#include "control/job_spec.h"
#include "control/plugin_ssh.h"
#include "control/plugin_svc.h"

#define PORT_MAX 65535

const struct job_plugin_info job_plugin_infos[JOB_PLUGIN_COUNT] = {
    [JOB_PLUGIN_ENV] = {"env", .fit_out = env_fit_out},
    [JOB_PLUGIN_SVC] = {"svc", svc_fit_out, svc_set_up, svc_tear_down},
    [JOB_PLUGIN_SSH] = {"ssh", ssh_fit_out, ssh_set_up, ssh_tear_down},
    [JOB_PLUGIN_PYTORCH] = {"pytorch", .fit_out = pytorch_fit_out},
    [JOB_PLUGIN_MPI] = {"mpi", .fit_out = mpi_fit_out},
    [JOB_PLUGIN_TENSORFLOW] = {"tensorflow", .fit_out = tensorflow_fit_out},
    [JOB_PLUGIN_RAY] = {"ray", ray_fit_out, ray_set_up, ray_tear_down},
    [JOB_PLUGIN_HCCL_RANK] = {"hcclrank", .fit_out = hccl_rank_fit_out},
};

static const struct job_plugins defaults = {
    .svc = {.injects_hosts = true},
    .ssh = {SSH_USUAL_PATH, .port = 22},
    .pytorch = {"master", "worker", "busybox:1.36.1", .port = 23456, .wait_s = 300},
    .mpi = {"master", "worker", .port = 22},
    .hccl_rank = {"master", .worker = "worker"},
    .tensorflow = {"ps", "worker", "chief", "evaluator", .port = 2222},
    .ray = {"head", "head", "worker", "worker", .port = 6379, .dashboard_port = 8265,
            .client_port = 10001},
};

enum argument_type {
    A_TEXT,
    A_SWITCH,
    A_PORT,
    A_COUNT,
};

#define AT(field) offsetof(struct job_plugins, field)

static const struct argument {
    enum job_plugin plugin;
    const char *name;
    enum argument_type type;
    size_t offset;
} arguments[] = {
    {JOB_PLUGIN_SVC, "publish-not-ready-addresses", A_SWITCH, AT(svc.publishes_unready)},
    {JOB_PLUGIN_SVC, "disable-network-policy", A_SWITCH, AT(svc.lacks_network_policy)},
    {JOB_PLUGIN_SVC, "inject-hosts-env", A_SWITCH, AT(svc.injects_hosts)},
    {JOB_PLUGIN_SSH, "ssh-key-file-path", A_TEXT, AT(ssh.path)},
    {JOB_PLUGIN_SSH, "ssh-private-key", A_TEXT, AT(ssh.private_key)},
    {JOB_PLUGIN_SSH, "ssh-public-key", A_TEXT, AT(ssh.public_key)},
    {JOB_PLUGIN_SSH, "ssh-port", A_PORT, AT(ssh.port)},
    {JOB_PLUGIN_PYTORCH, "master", A_TEXT, AT(pytorch.master)},
    {JOB_PLUGIN_PYTORCH, "worker", A_TEXT, AT(pytorch.worker)},
    {JOB_PLUGIN_PYTORCH, "port", A_PORT, AT(pytorch.port)},
    {JOB_PLUGIN_PYTORCH, "wait-master-enabled", A_SWITCH, AT(pytorch.waits)},
    {JOB_PLUGIN_PYTORCH, "wait-master-timeout", A_COUNT, AT(pytorch.wait_s)},
    {JOB_PLUGIN_PYTORCH, "wait-master-image", A_TEXT, AT(pytorch.wait_image)},
    {JOB_PLUGIN_MPI, "master", A_TEXT, AT(mpi.master)},
    {JOB_PLUGIN_MPI, "worker", A_TEXT, AT(mpi.worker)},
    {JOB_PLUGIN_MPI, "port", A_PORT, AT(mpi.port)},
    {JOB_PLUGIN_TENSORFLOW, "ps", A_TEXT, AT(tensorflow.ps)},
    {JOB_PLUGIN_TENSORFLOW, "worker", A_TEXT, AT(tensorflow.worker)},
    {JOB_PLUGIN_TENSORFLOW, "chief", A_TEXT, AT(tensorflow.chief)},
    {JOB_PLUGIN_TENSORFLOW, "evaluator", A_TEXT, AT(tensorflow.evaluator)},
    {JOB_PLUGIN_TENSORFLOW, "port", A_PORT, AT(tensorflow.port)},
    {JOB_PLUGIN_RAY, "head", A_TEXT, AT(ray.head)},
    {JOB_PLUGIN_RAY, "headContainer", A_TEXT, AT(ray.head_container)},
    {JOB_PLUGIN_RAY, "worker", A_TEXT, AT(ray.worker)},
    {JOB_PLUGIN_RAY, "workerContainer", A_TEXT, AT(ray.worker_container)},
    {JOB_PLUGIN_RAY, "port", A_PORT, AT(ray.port)},
    {JOB_PLUGIN_RAY, "dashboardPort", A_PORT, AT(ray.dashboard_port)},
    {JOB_PLUGIN_RAY, "clientPort", A_PORT, AT(ray.client_port)},
    {JOB_PLUGIN_HCCL_RANK, "master", A_TEXT, AT(hccl_rank.master)},
    {JOB_PLUGIN_HCCL_RANK, "worker", A_TEXT, AT(hccl_rank.worker)},
};

/* As Go's flags have it: one dash or two, and the value after "=" or else in the next item. */
static const struct argument *find_argument(enum job_plugin plugin, const char *text)
{
    const char *name = text + strspn(text, "-");
    size_t length = strcspn(name, "=");
    for (size_t i = 0; name != text && i < COUNT_OF(arguments); i++) {
        if (arguments[i].plugin == plugin && strlen(arguments[i].name) == length &&
            text_starts_with(name, arguments[i].name))
            return &arguments[i];
    }
    return NULL;
}

static bool store(struct job_plugins *plugins, const struct argument *argument, const char *text)
{
    void *field = (char *)plugins + argument->offset;
    bool is_port = argument->type == A_PORT;
    int64_t number;
    if (argument->type == A_SWITCH)
        return text_to_bool(text_or(text, "true"), field);
    if (argument->type == A_TEXT && text)
        *(const char **)field = text;
    else if (text_to_int(text, &number) && number >= is_port &&
             number <= (is_port ? PORT_MAX : INT32_MAX))
        *(int64_t *)field = number;
    else
        return false;
    return true;
}

static void read_arguments(struct decoder *decoder, enum job_plugin plugin,
                           const struct value *list, struct job_plugins *plugins,
                           const char **warning)
{
    for (const struct value *item = value_first(list); item;
         item = item ? value_next(item) : NULL) {
        const struct value *named = item;
        const char *text = text_or(peek_text(decoder, item), "");
        const struct argument *argument = find_argument(plugin, text);
        const char *value = strchr(text, '=') ? strchr(text, '=') + 1 : NULL;
        if (argument && !value && argument->type != A_SWITCH) {
            item = value_next(item);
            value = peek_text(decoder, item);
        }
        if (*text && !(argument && store(plugins, argument, value)) && !*warning)
            *warning =
                decoder_complaint(decoder, named, "%s, and is ignored",
                                  argument ? "has a bad value" : "is no argument of this plugin");
    }
}

struct job_plugins job_plugins_decode(struct decoder *decoder, const struct value *map,
                                      const char **warning)
{
    struct job_plugins plugins = defaults;
    bool *is_on = plugins.is_on;
    VALUE_FOR_EACH (member, map) {
        enum job_plugin plugin = 0;
        while (plugin < JOB_PLUGIN_COUNT && !text_equal(member->key, job_plugin_infos[plugin].name))
            plugin++;
        if (plugin == JOB_PLUGIN_COUNT) {
            DECODER_REFUSE(decoder, member, "unable to find job plugin %s",
                           text_excerpt(member->key).text);
            continue;
        }
        is_on[plugin] = true;
        read_arguments(decoder, plugin, read_array(decoder, map, member->key), &plugins, warning);
    }
    if (text_empty(plugins.ssh.private_key) != text_empty(plugins.ssh.public_key) && !*warning)
        *warning =
            decoder_complaint(decoder, value_get(map, "ssh"),
                              "needs both --ssh-private-key and --ssh-public-key, or neither");
    is_on[JOB_PLUGIN_SSH] |= is_on[JOB_PLUGIN_MPI];
    is_on[JOB_PLUGIN_SVC] |= is_on[JOB_PLUGIN_MPI] || is_on[JOB_PLUGIN_PYTORCH] ||
                             is_on[JOB_PLUGIN_TENSORFLOW] || is_on[JOB_PLUGIN_RAY];
    return plugins;
}

static void require_task(struct decoder *decoder, const struct job *job, enum job_plugin plugin,
                         const char *role, const char *name)
{
    if (job->plugins.is_on[plugin] && !job_task_named(job, name))
        DECODER_REFUSE(decoder, value_get(job->spec, "plugins"),
                       "has %s, whose %s task %s does not exist", job_plugin_infos[plugin].name,
                       role, text_excerpt(name).text);
}

/* Services, volumes and host names are named after the Job, and must be DNS labels. */
static void check_name(struct decoder *decoder, const struct job *job)
{
    const bool *is_on = job->plugins.is_on;
    const char *name = job->identity->name;
    const char *objection = NULL;
    if ((is_on[JOB_PLUGIN_SVC] || is_on[JOB_PLUGIN_SSH]) && strchr(name, '.'))
        objection = "has a dot, which the plugins svc and ssh cannot use";
    else if (is_on[JOB_PLUGIN_RAY] &&
             strlen(name) + strlen(RAY_SERVICE_SUFFIX) > JOB_NAME_BYTES_MAX)
        objection = "is too long for the Service of the plugin ray";
    if (objection)
        decoder_fault(decoder, arena_printf(&decoder->arena, "metadata.name: %s %s",
                                            text_excerpt(name).text, objection));
}

void job_plugins_check(struct decoder *decoder, const struct job *job)
{
    check_name(decoder, job);
    require_task(decoder, job, JOB_PLUGIN_MPI, "master", job->plugins.mpi.master);
    require_task(decoder, job, JOB_PLUGIN_RAY, "head", job->plugins.ray.head);
}

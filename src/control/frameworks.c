#include "control/frameworks.h"

#include <inttypes.h>

#include "control/draft.h"
#include "control/keys.h"
#include "control/plugin_svc.h"

#define WAITER_NAME "wait-for-master"

/* The host, the port and the seconds to wait come as arguments, so they are never shell code. */
#define WAIT_SCRIPT                                                                                \
    "waited=0\n"                                                                                   \
    "until nc -z \"$1\" \"$2\" 2>/dev/null || (echo >\"/dev/tcp/$1/$2\") 2>/dev/null; do\n"        \
    "  [ $waited -lt \"$3\" ] || { echo \"$1:$2 did not answer in $3 s\"; exit 1; }\n"             \
    "  sleep 2\n"                                                                                  \
    "  waited=$((waited + 2))\n"                                                                   \
    "done\n"

void env_fit_out(struct draft *draft)
{
    draft_add_env_number(draft, ALL_CONTAINERS, "VK_TASK_INDEX", draft->index);
    draft_add_env_number(draft, ALL_CONTAINERS, "VC_TASK_INDEX", draft->index);
}

static int64_t replicas_of(const struct job *job, const char *task_name)
{
    const struct task *task = job_task_named(job, task_name);
    return task ? task->replicas : 0;
}

static void add_waiter(struct draft *draft, const char *address)
{
    const struct job_plugins *plugins = &draft->job->plugins;
    json_t *command =
        json_pack("[s, s, s, s, s, o, o]", "sh", "-c", WAIT_SCRIPT, WAITER_NAME, address,
                  json_decimal(plugins->pytorch.port), json_decimal(plugins->pytorch.wait_s));
    json_array_append_new(json_open_array(draft->spec, "initContainers"),
                          json_pack("{s:s, s:s, s:o}", "name", WAITER_NAME, "image",
                                    plugins->pytorch.wait_image, "command", command));
}

void pytorch_fit_out(struct draft *draft)
{
    const struct job *job = draft->job;
    const struct job_plugins *plugins = &job->plugins;
    const struct task *master = job_task_named(job, plugins->pytorch.master);
    if (!master)
        return;
    const char *address = job_address(job, master, 0, draft->arena);
    /* One task may be named for both roles, and then counts once. */
    const char *worker =
        text_equal(plugins->pytorch.worker, master->name) ? "" : plugins->pytorch.worker;
    bool is_worker = draft_is_of(draft, worker);
    draft_open_port(draft, APP_CONTAINERS, "pytorchjob-port", plugins->pytorch.port);
    draft_add_env(draft, APP_CONTAINERS, "MASTER_ADDR", address);
    draft_add_env_number(draft, APP_CONTAINERS, "MASTER_PORT", plugins->pytorch.port);
    draft_add_env_number(draft, APP_CONTAINERS, "WORLD_SIZE",
                         master->replicas + replicas_of(job, worker));
    if (is_worker || draft->task == master)
        draft_add_env_number(draft, APP_CONTAINERS, "RANK",
                             draft->index + (is_worker ? master->replicas : 0));
    if (is_worker && plugins->pytorch.waits && !draft_container_named(draft, WAITER_NAME))
        add_waiter(draft, address);
}

void mpi_fit_out(struct draft *draft)
{
    const struct job *job = draft->job;
    const struct task *workers = job_task_named(job, job->plugins.mpi.worker);
    draft_open_port(draft, ALL_CONTAINERS, "mpijob-port", job->plugins.mpi.port);
    if (workers && draft_is_of(draft, job->plugins.mpi.master))
        draft_add_env(draft, ALL_CONTAINERS, "MPI_HOST",
                      job_addresses(job, workers, ",", draft->arena));
}

static json_t *tensorflow_hosts(const struct draft *draft, const struct task *task)
{
    json_t *hosts = json_array();
    for (int64_t index = 0; index < task->replicas; index++)
        json_array_append_new(
            hosts, json_sprintf("%s:%" PRId64, job_address(draft->job, task, index, draft->arena),
                                draft->job->plugins.tensorflow.port));
    return hosts;
}

void tensorflow_fit_out(struct draft *draft)
{
    const struct job *job = draft->job;
    const struct {
        const char *role, *task_name;
    } roles[] = {
        {"ps", job->plugins.tensorflow.ps},
        {"worker", job->plugins.tensorflow.worker},
        {"chief", job->plugins.tensorflow.chief},
        {"evaluator", job->plugins.tensorflow.evaluator},
    };
    if (job->task_count == 1 && job->slot_count == 1)
        return;
    json_t *cluster = json_object();
    const char *type = draft->task->name;
    for (size_t i = 0; i < COUNT_OF(roles); i++) {
        const struct task *task = job_task_named(job, roles[i].task_name);
        if (task && task->replicas)
            json_object_set_new(cluster, roles[i].role, tensorflow_hosts(draft, task));
        if (task == draft->task)
            type = roles[i].role;
    }
    char *config = json_to_text_new(json_pack("{s:o, s:{s:s, s:I}}", "cluster", cluster, "task",
                                              "type", type, "index", (json_int_t)draft->index));
    draft_add_env(draft, APP_CONTAINERS, "TF_CONFIG", config);
    free(config);
}

/* The rank that its template or another plugin has given it, or NULL. */
static const char *given_rank(const struct draft *draft)
{
    json_t *containers = json_object_get(draft->spec, "containers");
    for (size_t i = 0; i < json_array_size(containers); i++) {
        json_t *env = json_object_get(json_array_get(containers, i), "env");
        for (size_t j = 0; j < json_array_size(env); j++) {
            if (text_equal(json_string_value(json_object_get(json_array_get(env, j), "name")),
                           "RANK"))
                return json_string_value(json_object_get(json_array_get(env, j), "value"));
        }
    }
    return NULL;
}

void hccl_rank_fit_out(struct draft *draft)
{
    const struct job_plugins *plugins = &draft->job->plugins;
    bool is_master = draft_is_of(draft, plugins->hccl_rank.master);
    bool is_worker = !is_master && draft_is_of(draft, plugins->hccl_rank.worker);
    int64_t rank =
        draft->index + (is_worker ? replicas_of(draft->job, plugins->hccl_rank.master) : 0);
    bool has_rank = is_master || is_worker;
    json_default_text(
        json_open_object(draft->metadata, "annotations"), "hccl/rankIndex",
        text_or(given_rank(draft), has_rank ? arena_printf(draft->arena, "%" PRId64, rank) : NULL));
}

#define RAY_PORT_COUNT 3

struct ray_ports {
    struct {
        const char *name;
        int64_t number;
    } items[RAY_PORT_COUNT];
};

static struct ray_ports ray_ports_of(const struct job_plugins *plugins)
{
    return (struct ray_ports){{{"gcs", plugins->ray.port},
                               {"dashboard", plugins->ray.dashboard_port},
                               {"client-server", plugins->ray.client_port}}};
}

static void set_command(json_t *container, json_t *script)
{
    json_object_set_new(container, "command", json_pack("[s, s, o]", "sh", "-c", script));
}

/* The address is safe in a script: each of its parts has been checked to be a DNS name. */
void ray_fit_out(struct draft *draft)
{
    const struct job_plugins *plugins = &draft->job->plugins;
    const struct task *head = job_task_named(draft->job, plugins->ray.head);
    json_t *container = draft_container_named(
        draft, draft->task == head ? plugins->ray.head_container : plugins->ray.worker_container);
    struct ray_ports ports = ray_ports_of(plugins);
    if (container && draft->task == head) {
        for (size_t i = 0; i < RAY_PORT_COUNT; i++)
            container_open_port(container, ports.items[i].name, ports.items[i].number);
        set_command(container,
                    json_sprintf("ray start --head --block --dashboard-host=0.0.0.0 --port=%" PRId64
                                 " --dashboard-port=%" PRId64 " --ray-client-server-port=%" PRId64,
                                 plugins->ray.port, plugins->ray.dashboard_port,
                                 plugins->ray.client_port));
    } else if (container && draft_is_of(draft, plugins->ray.worker)) {
        set_command(container, json_sprintf("ray start --block --address=%s:%" PRId64,
                                            job_address(draft->job, head, 0, draft->arena),
                                            plugins->ray.port));
    }
}

static const char *ray_service_name(const struct job *job, struct arena *arena)
{
    return arena_printf(arena, "%s" RAY_SERVICE_SUFFIX, job->identity->name);
}

/* The targets are numbers, as a container may declare one of them under a name of its own. */
bool ray_set_up(struct round *round, const struct job *job)
{
    struct ray_ports ports = ray_ports_of(&job->plugins);
    json_t *list = json_array();
    for (size_t i = 0; i < RAY_PORT_COUNT; i++)
        json_array_append_new(list, json_pack("{s:s, s:I}", "name", ports.items[i].name, "port",
                                              (json_int_t)ports.items[i].number));
    json_t *selector = json_with(job_selector(job), TASK_KEY, json_string(job->plugins.ray.head));
    json_t *service =
        owned_object(job->identity, API_SERVICE, ray_service_name(job, &round->arena));
    round_ensure(
        round, API_SERVICE,
        json_with(service, "spec", json_pack("{s:o, s:o}", "selector", selector, "ports", list)),
        NULL, PLUGIN_FAILURE);
    return true;
}

void ray_tear_down(struct round *round, const struct job *job)
{
    round_disown(round, API_SERVICE, ray_service_name(job, &round->arena));
}

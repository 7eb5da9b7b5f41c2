#include "daemon/process.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number.h"

static char *host_name(void)
{
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, HOST_NAME_MAX);
    struct buf name = {0};
    buf_append_url_encoded(&name, host);
    return buf_take(&name);
}

bool process_init(struct process *process, const struct process_options *options, struct err *err)
{
    *process = (struct process){.options = options};
    bool ok = kube_config_load(&process->config, &options->sources, err);
    loop_init(&process->loop);
    if (!ok || !connection_init(&process->connection, &process->loop, &process->config, err))
        return false;
    struct platform *platform = &process->connection.platform;
    process->host = host_name();
    process->identity = text_printf("%s_%016" PRIx64, process->host, rng_next(&platform->rng));
    writer_init(&process->chores, platform);
    process->chores.open_until_ms = NEVER;
    return true;
}

void process_free(struct process *process)
{
    doors_close(&process->doors);
    writer_free(&process->chores);
    if (process->signs_itself)
        webhook_certificate_free(&process->certificate);
    free(process->host);
    free(process->identity);
    connection_free(&process->connection);
    loop_free(&process->loop);
    kube_config_free(&process->config);
}

static bool open_doors(struct process *process, struct door_routes routes, struct err *err)
{
    const struct process_options *options = process->options;
    struct doors *doors = &process->doors;
    doors->routes = routes;
    for (size_t i = 0; i < options->door_count; i++) {
        if (!doors_open(doors, &process->loop, &options->doors[i], err))
            return false;
        if (!options->doors[i].signs_itself)
            continue;
        struct webhook_certificate_options certificate = options->certificate;
        certificate.address = options->doors[i].address;
        webhook_certificate_init(&process->certificate, &process->chores, &doors->items[i].tls,
                                 &certificate, options->watch_timeout_s);
        process->signs_itself = true;
    }
    return true;
}

static int64_t tick(struct process *process, const struct role *role)
{
    int64_t deadline_ms = role->tick(role->routes.context);
    if (process->signs_itself)
        deadline_ms = min64(deadline_ms, webhook_certificate_tick(&process->certificate));
    return min64(deadline_ms, writer_tick(&process->chores));
}

/* A second signal stops at once. */
static void run(struct process *process, const struct role *role)
{
    struct loop *loop = &process->loop;
    void *context = role->routes.context;
    while (loop->stop_requests < 2) {
        if (loop->stop_requests)
            role->stop(context);
        int64_t deadline_ms = connection_tick(&process->connection);
        if (connection_is_ready(&process->connection))
            deadline_ms = min64(deadline_ms, tick(process, role));
        else if (loop->stop_requests)
            break;
        if (role->tend_doors)
            deadline_ms = min64(deadline_ms, role->tend_doors(context));
        if (role->has_stopped(context))
            break;
        loop_wait(loop, deadline_ms);
    }
    if (role->dismiss)
        role->dismiss(context);
    loop_wait(loop, 0); /* So that the last answers go out. */
}

bool process_run(struct process *process, const struct role *role, const char *activity,
                 struct err *err)
{
    if (!open_doors(process, role->routes, err))
        return false;
    log_info("allot %s is %s for %s", ALLOT_VERSION, activity,
             process->connection.endpoint.base_url);
    run(process, role);
    log_info("stopped");
    return true;
}

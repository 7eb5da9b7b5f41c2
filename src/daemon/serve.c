#include "daemon/serve.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number.h"
#include "daemon/role_label.h"
#include "kube/connection.h"

/* Waking costs more than handling an answer does. With this many writes in flight the server has
 * work in hand, so a nap loses no time and lets one waking handle several answers. */
#define BUSY_WRITES 16
#define BUSY_NAP_MS 3
/* kube-scheduler asks about one pod at a time, and would wait for a nap. */
#define GUEST_QUIET_MS SECOND_MS

/* Must not move. */
struct process {
    struct loop *loop;
    struct connection *connection;
    struct conf_file *conf_file;
    char *identity;
    struct scheduler scheduler;
    struct extender extender;
    struct doors doors;
    struct writer chores; /* Writes that are each replica's own, whoever leads. */
    struct role_label role_label;
    struct webhook_certificate certificate;
    bool signs_itself;
};

/* The random part tells apart two replicas on one host, and a process from its predecessor. */
static char *make_identity(struct rng *rng, bool follows_lease)
{
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, HOST_NAME_MAX);
    struct buf identity = {0};
    buf_append_url_encoded(&identity, host);
    if (!follows_lease)
        buf_printf(&identity, "_%016" PRIx64, rng_next(rng));
    return buf_take(&identity);
}

static int64_t tick(struct process *process)
{
    struct scheduler *scheduler = &process->scheduler;
    if (conf_file_look(process->conf_file, loop_now_ms()))
        sched_set_sharing(&scheduler->sched, process->conf_file->conf.sharing);
    int64_t deadline_ms = min64(scheduler_tick(scheduler), process->conf_file->next_look_ms);
    if (process->signs_itself)
        deadline_ms = min64(deadline_ms, webhook_certificate_tick(&process->certificate));
    role_label_show(&process->role_label, scheduler_leads(scheduler));
    return min64(deadline_ms, writer_tick(&process->chores));
}

static void nap_if_busy(const struct process *process)
{
    if (writer_in_flight(&process->scheduler.writer) >= BUSY_WRITES &&
        loop_now_ms() >= process->extender.called_ms + GUEST_QUIET_MS)
        loop_nap(BUSY_NAP_MS);
}

/* A second signal stops at once. */
static void run(struct process *process)
{
    struct loop *loop = process->loop;
    while (loop->stop_requests < 2) {
        if (loop->stop_requests)
            scheduler_stop(&process->scheduler);
        int64_t deadline_ms = connection_tick(process->connection);
        if (connection_is_ready(process->connection))
            deadline_ms = min64(deadline_ms, tick(process));
        else if (loop->stop_requests)
            break;
        deadline_ms = min64(deadline_ms, extender_tick(&process->extender));
        if (process->scheduler.stop_stage == STOP_DONE)
            break;
        nap_if_busy(process);
        loop_wait(loop, deadline_ms);
    }
    extender_dismiss(&process->extender);
    loop_wait(loop, 0); /* So that the last answers go out. */
    log_info("stopped");
}

static bool open_doors(struct process *process, const struct serve_options *options,
                       struct err *err)
{
    struct doors *doors = &process->doors;
    *doors = (struct doors){&process->scheduler, &process->extender, &options->webhook_rules,
                            .legacy_metrics = options->legacy_metrics};
    for (size_t i = 0; i < options->door_count; i++) {
        if (!doors_open(doors, process->loop, &options->doors[i], err))
            return false;
        if (!options->doors[i].signs_itself)
            continue;
        struct webhook_certificate_options certificate = options->certificate;
        certificate.address = options->doors[i].address;
        webhook_certificate_init(&process->certificate, &process->chores, &doors->items[i].tls,
                                 &certificate, options->scheduler.watch_timeout_s);
        process->signs_itself = true;
    }
    return true;
}

static void process_free(struct process *process)
{
    doors_close(&process->doors);
    extender_free(&process->extender);
    writer_free(&process->chores);
    if (process->signs_itself)
        webhook_certificate_free(&process->certificate);
    scheduler_free(&process->scheduler);
    free(process->identity);
}

static bool serve(const struct serve_options *options, const struct kube_config *config,
                  struct loop *loop, struct connection *connection, struct err *err)
{
    struct platform *platform = &connection->platform;
    struct process process = {loop, connection, .conf_file = options->conf_file};
    struct scheduler_options settings = options->scheduler;
    process.identity = make_identity(&platform->rng, settings.lease.follows);
    settings.lease.identity = process.identity;
    settings.lease.ns = text_or(settings.lease.ns, config->ns);
    scheduler_init(&process.scheduler, platform, &settings);
    extender_init(&process.extender, &process.scheduler, options->lock_wait_ms);
    writer_init(&process.chores, platform);
    process.chores.open_until_ms = NEVER;
    process.role_label =
        (struct role_label){&process.chores, options->own_ns, .pod_name = options->own_pod};

    bool ok = open_doors(&process, options, err);
    if (ok) {
        log_info("allot %s is %s for %s", ALLOT_VERSION,
                 settings.sched.guests_only ? "kube-scheduler's extender" : "scheduling",
                 connection->endpoint.base_url);
        run(&process);
    }
    process_free(&process);
    return ok;
}

bool serve_scheduler(const struct serve_options *options, struct err *err)
{
    struct loop loop;
    struct kube_config config;
    struct connection connection = {0};
    bool ok = kube_config_load(&config, &options->sources, err);
    loop_init(&loop);
    ok = ok && connection_init(&connection, &loop, &config, err) &&
         serve(options, &config, &loop, &connection, err);
    connection_free(&connection);
    loop_free(&loop);
    kube_config_free(&config);
    return ok;
}

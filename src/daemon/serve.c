#include "daemon/serve.h"

#include "base/number.h"
#include "daemon/extender.h"
#include "daemon/role_label.h"
#include "daemon/scheduler_metrics.h"

/* Waking costs more than handling an answer does. With this many writes in flight the server has
 * work in hand, so a nap for part of a round trip lets one waking handle that part of them. */
#define BUSY_WRITES 16
#define NAPS_PER_ROUND_TRIP 4
#define NAP_MS_MAX 20
/* Those who call the extender or the webhook ask about one pod at a time, and would wait. */
#define CALLERS_QUIET_MS SECOND_MS

/* Must not move. */
struct service {
    const struct serve_options *options;
    struct loop *loop;
    struct scheduler scheduler;
    struct extender extender;
    struct role_label role_label;
    int64_t webhook_called_ms;
};

static bool is_ready(void *context)
{
    return ((struct service *)context)->scheduler.ready;
}

static void write_metrics(void *context, struct buf *out)
{
    struct service *service = context;
    scheduler_metrics(&service->scheduler, service->options->legacy_metrics, out);
}

static bool take(void *context, const struct door_options *door, struct http_exchange *exchange)
{
    struct service *service = context;
    if (door->extender && extender_take(&service->extender, exchange))
        return true;
    if (!door->webhook || !text_equal(exchange->path, WEBHOOK_PATH))
        return false;
    service->webhook_called_ms = loop_now_ms();
    webhook_answer(&service->options->webhook_rules, &service->scheduler, exchange);
    return true;
}

static int64_t tick(void *context)
{
    struct service *service = context;
    struct scheduler *scheduler = &service->scheduler;
    struct conf_file *conf_file = service->options->conf_file;
    if (conf_file_look(conf_file, loop_now_ms()))
        sched_set_sharing(&scheduler->sched, conf_file->conf.sharing);
    int64_t deadline_ms = min64(scheduler_tick(scheduler), conf_file->next_look_ms);
    role_label_show(&service->role_label, scheduler_leads(scheduler));
    return deadline_ms;
}

static void stop(void *context)
{
    scheduler_stop(&((struct service *)context)->scheduler);
}

static bool has_stopped(void *context)
{
    return ((struct service *)context)->scheduler.stop_stage == STOP_DONE;
}

/* It is the last thing before the loop waits, and so the place for a nap. */
static int64_t tend_doors(void *context)
{
    struct service *service = context;
    int64_t deadline_ms = extender_tick(&service->extender);
    const struct writer *writer = &service->scheduler.writer;
    int64_t called_ms = max64(service->extender.called_ms, service->webhook_called_ms);
    if (writer_in_flight(writer) >= BUSY_WRITES && loop_now_ms() >= called_ms + CALLERS_QUIET_MS) {
        loop_run_tasks(service->loop); /* This turn's writes leave first. */
        loop_nap(min64(writer->round_trip_ms / NAPS_PER_ROUND_TRIP, NAP_MS_MAX));
    }
    return deadline_ms;
}

static void dismiss(void *context)
{
    extender_dismiss(&((struct service *)context)->extender);
}

static bool serve(struct process *process, const struct serve_options *options, struct err *err)
{
    struct service service = {
        options, &process->loop,
        .role_label = {&process->chores, options->own_ns, .pod_name = options->own_pod}};
    const struct role role = {
        {is_ready, write_metrics, take, &service}, tick, stop, has_stopped, tend_doors, dismiss};
    struct scheduler_options settings = options->scheduler;
    settings.watch_timeout_s = options->process.watch_timeout_s;
    settings.lease.identity = settings.lease.follows ? process->host : process->identity;
    settings.lease.ns = text_or(settings.lease.ns, process->config.ns);
    scheduler_init(&service.scheduler, &process->connection.platform, &settings);
    extender_init(&service.extender, &service.scheduler, options->lock_wait_ms);
    bool ok =
        process_run(process, &role,
                    settings.sched.guests_only ? "kube-scheduler's extender" : "scheduling", err);
    doors_close(&process->doors);
    extender_free(&service.extender);
    scheduler_free(&service.scheduler);
    return ok;
}

bool serve_scheduler(const struct serve_options *options, struct err *err)
{
    struct process process;
    bool ok = process_init(&process, &options->process, err) && serve(&process, options, err);
    process_free(&process);
    return ok;
}

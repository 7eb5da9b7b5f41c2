#include "daemon/serve_controller.h"

#include "daemon/admissions.h"

struct service {
    struct controller controller;
    struct admissions admissions;
};

static struct controller *controller_of(void *context)
{
    return &((struct service *)context)->controller;
}

static struct admissions *admissions_of(void *context)
{
    return &((struct service *)context)->admissions;
}

static bool is_ready(void *context)
{
    return controller_of(context)->ready;
}

static void write_metrics(void *context, struct buf *out)
{
    const struct controller *controller = controller_of(context);
    struct metrics metrics = {.out = out};
    metrics_of_role(&metrics, controller_leads(controller), controller->writer.written);
    metrics_counter(&metrics, "allot_reconciles_total", "Looks at one object.");
    metrics_sample(&metrics, NO_LABELS, (int64_t)controller->engine.rounds);
    metrics_counter(&metrics, "allot_reconcile_refusals_total",
                    "Those in which the API server refused a write.");
    metrics_sample(&metrics, NO_LABELS, (int64_t)controller->engine.refusals);
    controller->options.charter->write_metrics(&controller->engine, &metrics);
}

static bool take(void *context, const struct door_options *door, struct http_exchange *exchange)
{
    return door->webhook && admissions_take(admissions_of(context), exchange);
}

static int64_t tick(void *context)
{
    return controller_tick(controller_of(context));
}

static void stop(void *context)
{
    controller_stop(controller_of(context));
}

static bool has_stopped(void *context)
{
    return controller_of(context)->has_stopped;
}

static int64_t tend_doors(void *context)
{
    return admissions_tick(admissions_of(context));
}

static void dismiss(void *context)
{
    admissions_dismiss(admissions_of(context));
}

static bool serve(struct process *process, struct controller_options options, struct err *err)
{
    struct service service = {.admissions.controller = &service.controller};
    const struct role role = {
        {is_ready, write_metrics, take, &service}, tick, stop, has_stopped, tend_doors, dismiss};
    options.lease.identity = process->identity;
    options.lease.ns = text_or(options.lease.ns, process->config.ns);
    controller_init(&service.controller, &process->connection.platform, &options);
    bool ok = process_run(process, &role, options.charter->activity, err);
    admissions_dismiss(&service.admissions);
    controller_free(&service.controller);
    return ok;
}

bool serve_controller(const struct process_options *process_options,
                      struct controller_options options, struct err *err)
{
    struct process process;
    bool ok = process_init(&process, process_options, err) && serve(&process, options, err);
    process_free(&process);
    return ok;
}

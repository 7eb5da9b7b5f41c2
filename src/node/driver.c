#include "node/driver.h"

#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"
#include "node/watchers.h"

/* Each has a helper of its own, so that killing it costs the watcher nothing. */
struct order {
    struct helper helper;
    int64_t given_ms;
    enum mig_work state;
    struct err failure;
};

struct driver {
    struct arena arena;
    struct helpers helpers;
    struct card_files files;
    struct watchers watchers;
    struct order order;
    char *trouble;
    bool has_machine;
    uint64_t changes;
};

static struct strings read_xid_list(const char *text, struct arena *arena)
{
    struct strings list = text_split_list(arena, text);
    for (size_t i = 0; i < list.count; i++) {
        if (!xid_list_item_is_valid(list.items[i]))
            log_warn("ignoring %s in a list of XIDs: it is not a number, all or xids",
                     text_excerpt(list.items[i]).text);
    }
    return list;
}

struct driver *driver_open(struct loop *loop, const struct driver_options *options)
{
    struct driver *driver = mem_alloc(1, sizeof *driver);
    driver->helpers = (struct helpers){.loop = loop, .options = *options};
    driver->watchers = (struct watchers){.helpers = &driver->helpers, .files = &driver->files};
    driver->files.rules = (struct health_rules){
        read_xid_list(options->ignored_xids, &driver->arena),
        read_xid_list(options->critical_xids, &driver->arena),
        options->recovery_ms,
    };
    return driver;
}

void driver_close(struct driver *driver)
{
    if (!driver)
        return;
    helper_stop(&driver->helpers, &driver->order.helper);
    watchers_free(&driver->watchers);
    helpers_free(&driver->helpers);
    card_files_free(&driver->files);
    arena_free(&driver->arena);
    free(driver->trouble);
    free(driver);
}

/* `failure` is NULL for a success. */
static void end_order(struct driver *driver, const char *failure)
{
    driver->order.state = failure ? MIG_FAILED : MIG_IDLE;
    if (failure)
        err_set(&driver->order.failure, "%s", failure);
    helper_stop(&driver->helpers, &driver->order.helper);
}

static void tend_order(struct driver *driver, int64_t now_ms)
{
    struct order *order = &driver->order;
    for (const struct value *report; (report = helper_receive(&driver->helpers, &order->helper));) {
        card_files_take(&driver->files, report, 0, now_ms);
        if (field_number(report, "kind") == REPORT_FAILURE)
            end_order(driver, text_or(value_get_text(report, "text"), "unknown error"));
        else if (field_number(report, "kind") == REPORT_ORDER_DONE)
            end_order(driver, NULL);
    }
    if (order->helper.has_ended)
        end_order(driver, "the process that calls NVML has ended unexpectedly");
    else if (order->helper.pid && (now_ms - order->given_ms) / SLOW_CALL_FACTOR >
                                      driver->helpers.options.call_timeout_ms)
        end_order(driver, "the driver does not answer");
}

static void publish(struct driver *driver)
{
    driver->has_machine = driver->watchers.has_seen_all;
    if (driver->has_machine)
        driver->changes += card_files_publish(&driver->files);
    if (!text_equal(driver->trouble, driver->watchers.trouble)) {
        mem_replace(&driver->trouble, driver->watchers.trouble);
        driver->changes++;
    }
}

int64_t driver_tick(struct driver *driver)
{
    int64_t now_ms = loop_now_ms();
    helpers_reap(&driver->helpers);
    tend_order(driver, now_ms);
    int64_t next_ms = watchers_tend(&driver->watchers, now_ms);
    publish(driver);
    return next_ms;
}

const struct machine *driver_machine(const struct driver *driver)
{
    return driver->has_machine ? &driver->files.machine : NULL;
}

const char *driver_trouble(const struct driver *driver)
{
    return driver->trouble;
}

uint64_t driver_changes(const struct driver *driver)
{
    return driver->changes;
}

static json_t *describe_order(const struct gpu *gpu, const struct mig_profile *profile,
                              struct placement placement)
{
    return json_pack("{s:s, s:s, s:I, s:I}", "uuid", gpu->uuid, "profile", profile->name, "start",
                     (json_int_t)placement.start, "size", (json_int_t)placement.size);
}

static void give_order(struct driver *driver, enum helper_job job, json_t *details)
{
    struct order *order = &driver->order;
    CHECK(order->state != MIG_BUSY);
    order->given_ms = loop_now_ms();
    helpers_reap(&driver->helpers);
    bool started = helper_start(&driver->helpers, &order->helper, job, details, &order->failure);
    order->state = started ? MIG_BUSY : MIG_FAILED;
}

void driver_make_instance(struct driver *driver, const struct gpu *gpu,
                          const struct mig_profile *profile, struct placement placement)
{
    give_order(driver, JOB_MAKE_INSTANCE, describe_order(gpu, profile, placement));
}

void driver_destroy_instance(struct driver *driver, const struct gpu *gpu,
                             const struct mig_instance *instance)
{
    json_t *details = describe_order(gpu, instance->profile, instance->placement);
    json_with(details, "gpu_instance", json_integer(instance->gpu_instance));
    json_with(details, "instance_uuid", json_printable(instance->uuid));
    give_order(driver, JOB_DESTROY_INSTANCE, details);
}

enum mig_work driver_mig_work(const struct driver *driver, struct err *why_failed)
{
    if (driver->order.state == MIG_FAILED && why_failed)
        *why_failed = driver->order.failure;
    return driver->order.state;
}

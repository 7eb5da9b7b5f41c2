#include "daemon/controller.h"

#include "base/log.h"
#include "base/number.h"

#define KEY_POLL_MS 10
#define SETTLE_MS (3 * SECOND_MS)
#define RELEASE_MS (3 * SECOND_MS)

void controller_init(struct controller *controller, struct platform *platform,
                     const struct controller_options *options)
{
    *controller = (struct controller){platform, .options = *options};
    const struct charter *charter = options->charter;
    mirror_init(&controller->mirror, platform, charter->kinds, charter->kind_count,
                options->local_ns, options->watch_timeout_s);
    writer_init(&controller->writer, platform);
    engine_init(&controller->engine,
                &(struct engine_options){&controller->mirror, &controller->writer,
                                         &controller->options.settings, charter->offices,
                                         charter->reporter});
    if (options->leader_elect)
        lease_init(&controller->lease, platform, &options->lease, options->watch_timeout_s);
    else
        controller->writer.open_until_ms = NEVER;
}

void controller_free(struct controller *controller)
{
    writer_free(&controller->writer);
    ssh_key_free(controller->engine.spare_key);
    key_maker_free(&controller->key_maker);
    engine_free(&controller->engine);
    mirror_free(&controller->mirror);
    if (controller->options.leader_elect)
        lease_free(&controller->lease);
}

bool controller_leads(const struct controller *controller)
{
    return !controller->options.leader_elect || lease_is_held(&controller->lease);
}

/* A standby's watches may lag each other, so a new leader starts from lists that began in its term.
 * Its predecessor's late writes need no fence: each names the version or the UID that it is for. */
static int64_t follow_lease(struct controller *controller)
{
    struct lease *lease = &controller->lease;
    int64_t deadline_ms = lease_tick(lease);
    uint64_t term = lease_is_held(lease) ? lease->term : 0;
    if (controller->term && term != controller->term) {
        if (!controller->stop_deadline_ms)
            log_warn("no longer leading; all unfinished work is dropped");
        writer_abandon(&controller->writer);
        engine_abandon(&controller->engine);
    }
    if (term && term != controller->term) {
        log_info("leading as %s", lease->options.identity);
        mirror_relist(&controller->mirror);
    }
    controller->term = term;
    controller->writer.open_until_ms = lease->held_until_ms;
    return deadline_ms;
}

static int64_t supply_key(struct controller *controller)
{
    struct engine *engine = &controller->engine;
    if (engine->key_is_spent) {
        ssh_key_free(engine->spare_key);
        engine->spare_key = NULL;
        engine->key_is_spent = false;
    }
    if (!engine->wanting_keys.count)
        return NEVER;
    if (!engine->spare_key)
        engine->spare_key = key_maker_poll(&controller->key_maker);
    return platform_now_ms(controller->platform) + KEY_POLL_MS;
}

static int64_t work(struct controller *controller)
{
    if (!mirror_is_loaded(&controller->mirror))
        return NEVER;
    if (!controller->ready)
        controller->options.charter->log_loaded(&controller->mirror.cache);
    controller->ready = true;
    if (controller->options.leader_elect && !controller->term) {
        engine_stand_by(&controller->engine);
        return NEVER;
    }
    int64_t deadline_ms = engine_tick(&controller->engine);
    return min64(deadline_ms, supply_key(controller));
}

void controller_stop(struct controller *controller)
{
    if (!controller->stop_deadline_ms)
        controller->stop_deadline_ms = platform_now_ms(controller->platform) + SETTLE_MS;
}

static int64_t wind_down(struct controller *controller)
{
    int64_t now_ms = platform_now_ms(controller->platform);
    bool is_busy = controller->engine.busy.count || writer_in_flight(&controller->writer);
    if (is_busy && now_ms < controller->stop_deadline_ms)
        return controller->stop_deadline_ms;
    bool elected = controller->options.leader_elect;
    int64_t give_up_ms = controller->stop_deadline_ms + RELEASE_MS;
    if (elected && !controller->lease.leaving) {
        lease_leave(&controller->lease, false);
        controller->writer.open_until_ms = 0;
        return now_ms;
    }
    controller->has_stopped =
        !elected || lease_has_left(&controller->lease) || now_ms >= give_up_ms;
    return give_up_ms;
}

int64_t controller_tick(struct controller *controller)
{
    int64_t deadline_ms = controller->options.leader_elect ? follow_lease(controller) : NEVER;
    deadline_ms = min64(deadline_ms, mirror_tick(&controller->mirror));
    deadline_ms =
        min64(deadline_ms, controller->stop_deadline_ms ? wind_down(controller) : work(controller));
    return min64(deadline_ms, writer_tick(&controller->writer));
}

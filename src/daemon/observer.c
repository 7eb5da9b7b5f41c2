#include "daemon/observer.h"

#include <inttypes.h>

#include "dialect/kinds.h"
#include "sched/repairs.h"
#include "sched/shares.h"

#define WATCH_TIMEOUT_S 60
#define MENDED_MS (2 * SECOND_MS)
#define NOW_MS 0 /* Nothing is decided, so nothing takes time. */

static void on_begin_list(void *context)
{
    struct observer_feed *feed = context;
    sched_begin_list(&feed->observer->sched, feed->kind);
}

static void on_end_list(void *context)
{
    struct observer_feed *feed = context;
    struct observer *observer = feed->observer;
    size_t before = observer->sched.ledger.objects[feed->kind].count;
    sched_end_list(&observer->sched, feed->kind, NOW_MS);
    observer->events += observer->sched.ledger.objects[feed->kind].count != before;
}

static void tap(const struct observer_feed *feed, const struct value *value,
                const struct object *decoded)
{
    const struct observer_options *options = &feed->observer->options;
    if (options->tap)
        options->tap(options->context, feed->kind, value, decoded);
}

static void on_put(void *context, const struct value *value)
{
    struct observer_feed *feed = context;
    struct observer *observer = feed->observer;
    struct object *object = object_decode(observer->options.dialect, feed->kind, value);
    tap(feed, value, object);
    sched_put(&observer->sched, object, NOW_MS);
    observer->events++;
}

static void on_remove(void *context, const struct value *value)
{
    struct observer_feed *feed = context;
    struct arena arena = {0};
    tap(feed, value, NULL);
    sched_remove(&feed->observer->sched, feed->kind, kind_key_of(feed->kind, value, &arena),
                 NOW_MS);
    feed->observer->events++;
    arena_free(&arena);
}

void observer_init(struct observer *observer, struct client *client,
                   const struct observer_options *options)
{
    *observer = (struct observer){client, .options = *options};
    sched_init(&observer->sched, options->sched);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct observer_feed *feed = &observer->feeds[kind];
        const struct kind_info *info = &kinds[kind];
        const struct watch_options watch = {
            .target = {info->api_version, info->resource, .ns = info->only_namespace},
            .lane = LANE_WATCH,
            .timeout_s = WATCH_TIMEOUT_S,
            .sink = {on_begin_list, on_end_list, on_put, on_remove, feed},
            .optional = kind != KIND_NODE && kind != KIND_POD,
        };
        feed->observer = observer;
        feed->kind = kind;
        watch_init(&feed->watch, &client->connection.platform, &watch);
    }
}

void observer_free(struct observer *observer)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        watch_free(&observer->feeds[kind].watch);
    sched_free(&observer->sched);
}

static bool is_forbidden(const struct observer *observer, enum kind kind)
{
    const struct watch *watch = &observer->feeds[kind].watch;
    return !watch->loaded && watch->status == STATUS_FORBIDDEN;
}

bool observer_is_shut_out(const struct observer *observer)
{
    return is_forbidden(observer, KIND_NODE) || is_forbidden(observer, KIND_POD);
}

void observer_list_gaps(const struct observer *observer, struct buf *list)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        /* Hardly any cluster has these two, and RBAC forbids before it says so. */
        bool is_rare = kind == KIND_CARD_BAN || kind == KIND_COSCHEDULING_GROUP;
        if (is_rare || !is_forbidden(observer, kind))
            continue;
        buf_separate(list, ", ");
        buf_append_text(list, kinds[kind].resource);
    }
}

static bool is_settled(const struct watch *watch)
{
    return watch->loaded || watch->denied || watch->status == STATUS_FORBIDDEN;
}

void observer_wait(struct observer *observer, int64_t deadline_ms)
{
    struct client *client = observer->client;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct watch *watch = &observer->feeds[kind].watch;
        if (observer->options.follows || !is_settled(watch))
            deadline_ms = min64(deadline_ms, watch_tick(watch));
    }
    loop_wait(&client->loop, min64(deadline_ms, connection_tick(&client->connection)));
    /* The scheduler keeps a lost member's room for a time; that is not ours to show. */
    repairs_expire_stand_ins(&observer->sched, NEVER - 1);
}

static bool blame(const struct observer *observer, const struct watch *watch, struct err *err)
{
    *err = watch->trouble;
    if (watch->status == STATUS_NONE)
        return err_prefix(err, "no answer from %s", observer->client->connection.endpoint.base_url);
    return err_prefix(err, "cannot read %s", watch->options.target.resource);
}

/* A server that is busy, or has dropped an old version, only asks for another try. */
static bool has_failed(const struct watch *watch)
{
    return *watch->trouble.text && !watch->denied && !watch->expired &&
           watch->status != STATUS_TOO_MANY && watch->status != STATUS_GONE;
}

bool observer_is_current(const struct observer *observer, struct err *err)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct watch *watch = &observer->feeds[kind].watch;
        /* A watch that works may well be silent. */
        bool is_mended = watch->loaded && watch->call &&
                         (!watch->failures || loop_now_ms() - watch->called_ms >= MENDED_MS);
        if (has_failed(watch) && !is_mended)
            return blame(observer, watch, err);
    }
    return true;
}

static bool is_loaded(const struct observer *observer)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!is_settled(&observer->feeds[kind].watch))
            return false;
    }
    return true;
}

bool observer_load(struct observer *observer, struct err *err)
{
    const struct client *client = observer->client;
    int64_t heard_ms = loop_now_ms();
    while (!is_loaded(observer)) {
        uint64_t events = observer->events;
        int64_t deadline_ms = add64(heard_ms, client->timeout_ms);
        if (client->loop.stop_requests)
            return err_set(err, "interrupted");
        if (loop_now_ms() >= deadline_ms)
            return err_set(err, "no answer from %s in %" PRId64 "s",
                           client->connection.endpoint.base_url, client->timeout_ms / SECOND_MS);
        observer_wait(observer, deadline_ms);
        for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
            const struct watch *watch = &observer->feeds[kind].watch;
            if (!watch->loaded && has_failed(watch) && watch->status != STATUS_FORBIDDEN)
                return blame(observer, watch, err);
        }
        heard_ms = observer->events != events ? loop_now_ms() : heard_ms;
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct watch *watch = &observer->feeds[kind].watch;
        if (!watch->loaded && !watch->denied)
            return blame(observer, watch, err);
    }
    return true;
}

static const char *shown_reason(const struct pod *pod, struct arena *arena)
{
    if (pod->terminating)
        return "it is being deleted";
    if (pod->gated)
        return "it is held by spec.schedulingGates";
    return text_or(pod->shown_message,
                   arena_printf(arena, "scheduler %s has said nothing yet", pod->scheduler_name));
}

static int by_name(const void *a, const void *b)
{
    return pod_compare_names(((const struct pod_report *)a)->pod,
                             ((const struct pod_report *)b)->pod);
}

struct report observer_report(struct observer *observer, struct arena *arena)
{
    struct ledger *ledger = &observer->sched.ledger;
    const struct map *pods = &ledger->objects[KIND_POD];
    sched_keep_up(&observer->sched, NOW_MS);
    shares_refresh(&ledger->gangs);
    struct report report = {ledger, .pods = arena_alloc(arena, pods->count, sizeof *report.pods)};
    MAP_FOR_EACH (entry, pods) {
        const struct pod *pod = entry->value;
        report.pods[report.pod_count++] = (struct pod_report){
            pod->object.ns,
            pod->object.name,
            pod->node ? POD_RUNNING : POD_WAITING,
            pod,
            pod->node ? NULL : shown_reason(pod, arena),
        };
    }
    sort(report.pods, report.pod_count, sizeof *report.pods, by_name);
    return report;
}

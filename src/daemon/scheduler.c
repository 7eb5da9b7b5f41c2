#include "daemon/scheduler.h"

#include "base/log.h"
#include "base/number.h"
#include "dialect/kinds.h"
#include "dialect/pod.h"
#include "sched/gangs.h"
#include "sched/repairs.h"

/* Deciding stops after this long, so that the lease renews and probes are answered. */
#define TURN_MS 50

/* Together well within the 30 s that a pod gets by default. */
#define SETTLE_MS (5 * SECOND_MS)
#define RELEASE_MS (3 * SECOND_MS)

static void on_begin_list(void *context)
{
    struct feed *feed = context;
    sched_begin_list(&feed->scheduler->sched, feed->kind);
}

static void on_end_list(void *context)
{
    struct feed *feed = context;
    struct scheduler *scheduler = feed->scheduler;
    sched_end_list(&scheduler->sched, feed->kind, platform_now_ms(scheduler->platform));
    if (feed->kind == KIND_NODE)
        gates_drop_lost_nodes(&scheduler->gates);
    if (feed->kind == KIND_POD && scheduler->lists_for_proof)
        fence_prove_by_list(&scheduler->fence);
}

/* Nothing else may ever name a malformed queue or HyperNode. */
static void log_fault(const struct ledger *ledger, const struct object *object)
{
    const struct object *known = ledger_get(ledger, object->kind, object->key);
    if (object->fault && !(known && text_equal(known->fault, object->fault)))
        log_warn("%s %s is malformed: %s", kinds[object->kind].name, object->key, object->fault);
}

static void on_put(void *context, const struct value *value)
{
    struct feed *feed = context;
    struct scheduler *scheduler = feed->scheduler;
    const struct dialect *dialect = scheduler->options.dialect;
    struct object *object =
        feed->kind == KIND_POD ? &pod_decode_sharing(dialect, value, &scheduler->glossaries)->object
                               : object_decode(dialect, feed->kind, value);
    if (feed->kind == KIND_POD)
        fence_observe(&scheduler->fence, value, as_pod(object));
    else if (feed->kind == KIND_NODE)
        gates_observe(&scheduler->gates, value);
    else if (feed->kind == KIND_QUEUE || feed->kind == KIND_HYPERNODE)
        log_fault(&scheduler->sched.ledger, object);
    sched_put(&scheduler->sched, object, platform_now_ms(scheduler->platform));
}

static void on_remove(void *context, const struct value *value)
{
    struct feed *feed = context;
    struct arena arena = {0};
    const char *key = kind_key_of(feed->kind, value, &arena);
    sched_remove(&feed->scheduler->sched, feed->kind, key,
                 platform_now_ms(feed->scheduler->platform));
    if (feed->kind == KIND_NODE)
        gates_drop_lost_node(&feed->scheduler->gates, key);
    arena_free(&arena);
}

static void init_feed(struct scheduler *scheduler, enum kind kind)
{
    struct feed *feed = &scheduler->feeds[kind];
    bool guests_only = scheduler->options.sched.guests_only;
    const struct watch_options options = {
        .target = {kinds[kind].api_version, kinds[kind].resource, .ns = kinds[kind].only_namespace},
        .field_selector = guests_only ? kinds[kind].extender_selector : NULL,
        .lane = LANE_WATCH,
        .timeout_s = scheduler->options.watch_timeout_s,
        .sink = {on_begin_list, on_end_list, on_put, on_remove, feed},
        .optional = kinds[kind].optional || (guests_only && kinds[kind].extender == EXTENDER_USES),
        .role_is_known = &scheduler->role_is_known,
    };
    feed->scheduler = scheduler;
    feed->kind = kind;
    feed->unused = guests_only && kinds[kind].extender == EXTENDER_IGNORES;
    watch_init(&feed->watch, scheduler->platform, &options);
}

void scheduler_init(struct scheduler *scheduler, struct platform *platform,
                    const struct scheduler_options *options)
{
    *scheduler = (struct scheduler){platform, .options = *options};
    sched_init(&scheduler->sched, options->sched);
    writer_init(&scheduler->writer, platform);
    scheduler->actions = (struct actions){platform, &scheduler->sched, &scheduler->writer,
                                          &scheduler->gates, .dialect = options->dialect};
    scheduler->actions.confirmations.actions = &scheduler->actions;
    gates_init(&scheduler->gates, &scheduler->actions, options->lock_timeout_ms);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        init_feed(scheduler, kind);
    if (options->leader_elect)
        lease_init(&scheduler->lease, platform, &options->lease, options->watch_timeout_s);
    else
        scheduler->writer.open_until_ms = NEVER;
}

void scheduler_free(struct scheduler *scheduler)
{
    writer_free(&scheduler->writer);
    fence_free(&scheduler->fence);
    confirmations_free(&scheduler->actions.confirmations);
    gates_free(&scheduler->gates);
    label_queue_free(&scheduler->actions.labels);
    if (scheduler->options.leader_elect)
        lease_free(&scheduler->lease);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        watch_free(&scheduler->feeds[kind].watch);
    sched_free(&scheduler->sched);
    glossary_shelf_free(&scheduler->glossaries);
}

bool scheduler_leads(const struct scheduler *scheduler)
{
    return !scheduler->options.leader_elect || lease_is_held(&scheduler->lease);
}

static bool is_loaded(const struct scheduler *scheduler)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct feed *feed = &scheduler->feeds[kind];
        if (!feed->watch.loaded && !feed->watch.denied && !feed->unused)
            return false;
    }
    return true;
}

bool scheduler_is_current(const struct scheduler *scheduler)
{
    if (!is_loaded(scheduler) || scheduler->stop_stage != STOP_NOT_ASKED)
        return false;
    return !scheduler->options.leader_elect ||
           (lease_is_held(&scheduler->lease) && scheduler->lease.term == scheduler->term &&
            scheduler->fence.stage == FENCE_PASSED);
}

static void drop_all_work(struct scheduler *scheduler)
{
    writer_abandon(&scheduler->writer);
    confirmations_free(&scheduler->actions.confirmations);
    gates_abandon(&scheduler->gates);
    label_queue_free(&scheduler->actions.labels);
    sched_abandon(&scheduler->sched, platform_now_ms(scheduler->platform));
    fence_free(&scheduler->fence);
    scheduler->lists_for_proof = scheduler->has_inherited = scheduler->has_caught_up = false;
}

static void begin_fence(struct scheduler *scheduler, bool must_void)
{
    fence_begin(&scheduler->fence, &scheduler->actions, scheduler->lease.options.identity,
                must_void, scheduler->options.expects_guests);
}

void scheduler_admit_guests(struct scheduler *scheduler)
{
    if (scheduler->options.expects_guests)
        return;
    scheduler->options.expects_guests = true;
    if (scheduler->term) { /* This term's fence has left them out. */
        drop_all_work(scheduler);
        begin_fence(scheduler, true);
    }
}

bool scheduler_hurry_proof(struct scheduler *scheduler)
{
    const struct fence *fence = &scheduler->fence;
    if (!(fence->lacks_subject || fence->mark_is_lost) || fence->proven ||
        scheduler->lists_for_proof)
        return false;
    scheduler->lists_for_proof = true;
    watch_relist(&scheduler->feeds[KIND_POD].watch);
    return true;
}

static int64_t follow_lease(struct scheduler *scheduler)
{
    struct lease *lease = &scheduler->lease;
    int64_t deadline_ms = lease_tick(lease);
    uint64_t term = lease_is_held(lease) ? lease->term : 0;
    if (scheduler->term && term != scheduler->term) {
        if (scheduler->stop_stage == STOP_NOT_ASKED)
            log_warn("no longer leading; all unfinished work is dropped");
        drop_all_work(scheduler);
    }
    if (term && term != scheduler->term) {
        log_info("leading as %s", lease->options.identity);
        begin_fence(scheduler, !lease->came_settled);
    }
    scheduler->term = term;
    scheduler->writer.open_until_ms = lease->held_until_ms;
    return deadline_ms;
}

static int64_t follow_feeds(struct scheduler *scheduler)
{
    int64_t deadline_ms = NEVER;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        struct feed *feed = &scheduler->feeds[kind];
        if (!feed->unused)
            deadline_ms = min64(deadline_ms, watch_tick(&feed->watch));
        scheduler->actions.confirmations.is_watched[kind] = !feed->watch.denied;
    }
    if (!scheduler->ready && is_loaded(scheduler)) {
        const struct map *objects = scheduler->sched.ledger.objects;
        log_info("loaded %zu nodes and %zu pods", objects[KIND_NODE].count,
                 objects[KIND_POD].count);
        scheduler->ready = true;
    }
    return deadline_ms;
}

/* One of the core's two kinds of work, and the writes that it leads to. */
struct work {
    bool (*step)(struct sched *sched, int64_t now_ms, struct intent *intent);
    int64_t (*deadline)(const struct sched *sched);
    enum urgency urgency;
};

static void note_latency(struct scheduler *scheduler, const struct intent *intent, int64_t began_ms)
{
    int64_t now_ms = platform_now_ms(scheduler->platform);
    latencies_note_step(&scheduler->latencies, intent, now_ms - began_ms,
                        now_ms + scheduler->sched.unix_offset_ms);
}

static int64_t take_turn(struct scheduler *scheduler, struct work work)
{
    int64_t now_ms = platform_now_ms(scheduler->platform);
    int64_t turn_end_ms = now_ms + TURN_MS;
    for (; now_ms < turn_end_ms; now_ms = platform_now_ms(scheduler->platform)) {
        struct intent intent;
        if (!writer_has_room(&scheduler->writer, work.urgency))
            return NEVER; /* An answer will make room, and cause a tick. */
        if (!work.step(&scheduler->sched, now_ms, &intent))
            return work.deadline(&scheduler->sched);
        if (work.urgency == URGENCY_PLACEMENT)
            note_latency(scheduler, &intent, now_ms);
        actions_carry_out(&scheduler->actions, &intent);
    }
    return now_ms;
}

static int64_t report(struct scheduler *scheduler)
{
    static const struct work reporting = {sched_report_step, sched_report_deadline, URGENCY_STATUS};
    int64_t deadline_ms = take_turn(scheduler, reporting);
    if (!scheduler->feeds[KIND_QUEUE].watch.loaded)
        return deadline_ms;
    return min64(deadline_ms, usual_queues_tick(&scheduler->usual_queues, &scheduler->actions));
}

/* The fence proves only the view of pods. A gang's spec names its queue, so one that has not been
 * seen yet would hide from that queue's cap what a predecessor has bound. */
static void relist_missing_specs(struct scheduler *scheduler)
{
    MAP_FOR_EACH (entry, &scheduler->sched.ledger.gangs.by_key) {
        const struct gang *gang = entry->value;
        struct watch *watch = &scheduler->feeds[gang->asked.kind].watch;
        if (gang->asked.spec_key && !gang->spec && watch->loaded)
            watch_relist(watch);
    }
}

static void catch_up(struct scheduler *scheduler)
{
    pod_labels_catch_up(&scheduler->actions);
    if (scheduler->options.leader_elect)
        relist_missing_specs(scheduler);
    scheduler->has_caught_up = true;
}

/* As late as may be, as a success that the view of pods lacks would count twice; but before this
 * term's first status takes the place of the predecessor's. */
static void inherit(struct scheduler *scheduler)
{
    const struct fence *fence = &scheduler->fence;
    if (scheduler->has_inherited || !(fence->stage == FENCE_PASSED || fence->lacks_subject))
        return;
    gangs_reread_successes(&scheduler->sched);
    scheduler->has_inherited = true;
}

/* The proof waits for a pod. But a Job makes none until its group's status admits it, and neither a
 * gang that is to be released nor a lock that was left behind may ever get one. */
static int64_t await_subject(struct scheduler *scheduler)
{
    int64_t deadline_ms = report(scheduler);
    int64_t release_ms = repairs_deadline(&scheduler->sched);
    if (release_ms > platform_now_ms(scheduler->platform) && !scheduler->gates.locked_count)
        return min64(deadline_ms, release_ms);
    return scheduler_hurry_proof(scheduler) ? INT64_MIN : deadline_ms;
}

static int64_t decide(struct scheduler *scheduler)
{
    static const struct work placing = {sched_place_step, sched_place_deadline, URGENCY_PLACEMENT};
    if (!is_loaded(scheduler))
        return NEVER;
    sched_keep_up(&scheduler->sched, platform_now_ms(scheduler->platform));
    if (scheduler->options.leader_elect) {
        int64_t deadline_ms = scheduler->term ? fence_tick(&scheduler->fence) : NEVER;
        if (scheduler->fence.mark_is_lost && scheduler_hurry_proof(scheduler))
            return INT64_MIN;
        inherit(scheduler);
        if (scheduler->fence.stage != FENCE_PASSED)
            return scheduler->fence.lacks_subject ? min64(deadline_ms, await_subject(scheduler))
                                                  : deadline_ms;
    }
    if (!scheduler->has_caught_up) {
        catch_up(scheduler);
        return INT64_MIN;
    }

    /* Locks bear on where pods go, and the pods that are placed then ask for locks. */
    gates_tick(&scheduler->gates);
    int64_t deadline_ms = take_turn(scheduler, placing);
    deadline_ms = min64(deadline_ms, gates_tick(&scheduler->gates));
    if (scheduler->sched.has_news && writer_has_room(&scheduler->writer, URGENCY_PLACEMENT))
        deadline_ms = INT64_MIN;
    deadline_ms = min64(deadline_ms, report(scheduler));
    return min64(deadline_ms, pod_labels_tick(&scheduler->actions));
}

static void enter_stop_stage(struct scheduler *scheduler, enum stop_stage stage, int64_t allowed_ms)
{
    scheduler->stop_stage = stage;
    scheduler->stop_deadline_ms = platform_now_ms(scheduler->platform) + allowed_ms;
}

void scheduler_stop(struct scheduler *scheduler)
{
    if (scheduler->stop_stage != STOP_NOT_ASKED)
        return;
    confirmations_close(&scheduler->actions.confirmations);
    gates_close(&scheduler->gates);
    enter_stop_stage(scheduler, STOP_SETTLING, SETTLE_MS);
}

/* A bind is settled when the watch has ended its reservation, whatever its answer said. */
static int64_t wind_down(struct scheduler *scheduler)
{
    int64_t now_ms = platform_now_ms(scheduler->platform);
    bool out_of_time = now_ms >= scheduler->stop_deadline_ms;
    bool elected = scheduler->options.leader_elect;
    if (scheduler->stop_stage == STOP_SETTLING) {
        size_t unsettled = scheduler->sched.ledger.reserved.count;
        if (unsettled && !out_of_time)
            return scheduler->stop_deadline_ms;
        if (unsettled)
            log_warn("stopping with %zu binds in doubt", unsettled);
        if (elected)
            lease_leave(&scheduler->lease, !unsettled && fence_has_voided(&scheduler->fence));
        scheduler->writer.open_until_ms = elected ? 0 : NEVER;
        enter_stop_stage(scheduler, STOP_RELEASING, RELEASE_MS);
        return now_ms;
    }
    if (!elected || out_of_time || lease_has_left(&scheduler->lease))
        scheduler->stop_stage = STOP_DONE;
    return scheduler->stop_deadline_ms;
}

int64_t scheduler_tick(struct scheduler *scheduler)
{
    scheduler->sched.unix_offset_ms =
        actions_unix_ms(&scheduler->actions) - platform_now_ms(scheduler->platform);
    int64_t deadline_ms = follow_feeds(scheduler);
    if (scheduler->options.leader_elect)
        deadline_ms = min64(deadline_ms, follow_lease(scheduler));
    bool stopping = scheduler->stop_stage != STOP_NOT_ASKED;
    deadline_ms = min64(deadline_ms, stopping ? wind_down(scheduler) : decide(scheduler));
    return min64(deadline_ms, writer_tick(&scheduler->writer));
}

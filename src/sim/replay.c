#include "sim/replay.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "sched/sched.h"
#include "sim/trace_objects.h"

#define NOW_MS 0 /* The core's timers play no part. */

static const struct replay_policy policies[] = {
    {"default", POLICY_DEFAULT, POLICY_DEFAULT},
    {"best-fit", POLICY_BEST_FIT, POLICY_BINPACK},
    {"binpack", POLICY_BINPACK, POLICY_BINPACK},
    {"spread", POLICY_SPREAD, POLICY_SPREAD},
};

struct departure {
    struct heap_link link;
    int64_t at_s;
    size_t pod;
};

struct replay {
    const struct trace *trace;
    struct replay_options options;
    struct replay_report *report;
    struct sched sched;
    struct arena arena;
    struct heap departures;
    struct map reasons; /* By the ledger's clock and the line's key. */
    int64_t now_s;
    int64_t demand, allocated; /* Of the pods that exist. */
};

const struct replay_policy *replay_policy_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        if (text_equal(policies[i].name, name))
            return &policies[i];
    }
    return NULL;
}

static bool departs_earlier(const struct heap_link *left, const struct heap_link *right)
{
    const struct departure *a = CONTAINER_OF(left, struct departure, link);
    const struct departure *b = CONTAINER_OF(right, struct departure, link);
    return a->at_s != b->at_s ? a->at_s < b->at_s : a->pod < b->pod;
}

/* As HAMi's flags do, binpack and spread leave alone the pods that have no cards. */
static void impose(const struct replay_policy *policy, struct shape *shape)
{
    if (policy->for_nodes == POLICY_DEFAULT ||
        (!shape->family && policy->for_nodes != POLICY_BEST_FIT))
        return;
    shape->node_policy = policy->for_nodes;
    shape->card_preference = (struct card_preference){policy->for_cards, .weights.memory_mib = 1};
}

static void record_placement(struct replay *replay, const struct pod *pod)
{
    size_t number = trace_pod_number(pod);
    const struct trace_pod *row = &replay->trace->pods.items[number];
    struct replay_report *report = replay->report;
    struct replayed_pod *outcome = &report->pods[number];
    outcome->node = arena_strdup(&report->arena, pod->node->name);
    outcome->waited_s = replay->now_s - row->created_s;
    for (size_t i = 0; i < pod->holding.grants.count; i++)
        outcome->cards |= set_of((size_t)node_card_of(pod, &pod->holding.grants.items[i])->index);
    replay->allocated += trace_pod_demand(row);
    report->peak_allocated = max64(report->peak_allocated, replay->allocated);
    report->placed++;
}

static void place_all(struct replay *replay)
{
    struct intent intent;
    while (sched_place_step(&replay->sched, NOW_MS, &intent)) {
        if (intent.kind == INTENT_BIND)
            record_placement(replay, intent.pod);
    }
}

static const struct line *line_of(const struct replay *replay, size_t number)
{
    const struct waiter *waiter = map_get(&replay->sched.backlog.waiters, trace_uid(number).text);
    return waiter->line;
}

static const char *explain_line(struct replay *replay, const struct line *line)
{
    const char *key =
        arena_printf(&replay->arena, "%" PRIu64 " %s", replay->sched.ledger.clock, line->key);
    char *reason = map_get(&replay->reasons, key);
    if (!reason) {
        struct explanation explanation = reports_explain(&replay->sched.reports, line);
        reason = arena_strdup(&replay->report->arena, buf_text(&explanation.message));
        map_put(&replay->reasons, key, reason);
        buf_free(&explanation.message);
    }
    return reason;
}

static void give_up(struct replay *replay, size_t number)
{
    struct replayed_pod *outcome = &replay->report->pods[number];
    outcome->reason = explain_line(replay, line_of(replay, number));
    outcome->waited_s = replay->now_s - replay->trace->pods.items[number].created_s;
}

static const struct departure *next_departure(const struct replay *replay, int64_t until_s)
{
    const struct heap_link *first = heap_first(&replay->departures);
    const struct departure *next = first ? CONTAINER_OF(first, struct departure, link) : NULL;
    return next && next->at_s <= until_s ? next : NULL;
}

/* All that leave at this time do so before any other pod is placed. */
static void depart_together(struct replay *replay)
{
    struct trace_pod *rows = replay->trace->pods.items;
    VEC(size_t) leaving = {0};
    for (const struct departure *next; (next = next_departure(replay, replay->now_s));) {
        VEC_PUSH(&leaving, next->pod);
        heap_remove(&replay->departures, heap_first(&replay->departures));
        replay->demand -= trace_pod_demand(&rows[next->pod]);
        if (replay->report->pods[next->pod].node)
            replay->allocated -= trace_pod_demand(&rows[next->pod]);
        else
            give_up(replay, next->pod);
    }
    for (size_t i = 0; i < leaving.count; i++)
        sched_remove(&replay->sched, KIND_POD, trace_uid(leaving.items[i]).text, NOW_MS);
    VEC_FREE(&leaving);
    place_all(replay);
}

static void depart_until(struct replay *replay, int64_t until_s)
{
    for (const struct departure *next; (next = next_departure(replay, until_s));) {
        replay->now_s = next->at_s;
        depart_together(replay);
    }
}

static void note_failure(struct replay *replay, size_t number)
{
    struct replay_report *report = replay->report;
    if (!line_of(replay, number)->was_suited) {
        report->unsuited++;
    } else if (!report->first_failure) {
        report->first_failure = &report->pods[number];
        report->first_failure_demand = replay->demand;
    }
}

static void extend_curve(struct replay *replay)
{
    double percent = round(replay_percent(replay->report, (double)replay->demand));
    if (percent > DEMAND_PERCENT_MAX)
        return;
    struct curve_point *point = &replay->report->curve[(int)percent];
    point->allocated_sum += (double)replay->allocated;
    point->arrivals++;
}

static void arrive(struct replay *replay, size_t number)
{
    const struct trace_pod *row = &replay->trace->pods.items[number];
    struct replay_report *report = replay->report;
    depart_until(replay, row->created_s);
    replay->now_s = row->created_s;
    replay->demand += trace_pod_demand(row);
    report->pods[number] = (struct replayed_pod){row->name, .arrival = report->offered++};

    struct pod *pod = trace_pod_object(replay->options.dialect, row, number);
    impose(replay->options.policy, pod->shape);
    sched_put(&replay->sched, &pod->object, NOW_MS);
    place_all(replay);
    if (!report->pods[number].node)
        note_failure(replay, number);
    extend_curve(replay);
    if (row->deleted_s != NEVER) {
        struct departure *departure = arena_alloc(&replay->arena, 1, sizeof *departure);
        *departure = (struct departure){.at_s = row->deleted_s, .pod = number};
        heap_put(&replay->departures, &departure->link);
    }
}

static void begin_report(const struct trace *trace, const char *policy,
                         struct replay_report *report)
{
    *report = (struct replay_report){.policy = policy,
                                     .is_timed = trace->is_timed,
                                     .node_count = trace->nodes.count,
                                     .capacity = trace_capacity(trace),
                                     .demand = trace_demand(trace),
                                     .pod_count = trace->pods.count};
    report->pods = arena_alloc(&report->arena, report->pod_count, sizeof *report->pods);
    for (size_t i = 0; i < report->pod_count; i++)
        report->pods[i] = (struct replayed_pod){trace->pods.items[i].name, NOT_OFFERED,
                                                .reason = "it is beyond the demand that was set"};
}

void replay_run(const struct trace *trace, struct replay_options options,
                struct replay_report *report)
{
    struct replay replay = {trace, options, report, .departures.precedes = departs_earlier};
    begin_report(trace, options.policy->name, report);
    sched_init(&replay.sched, (struct sched_options){.offline = true});
    for (size_t i = 0; i < trace->nodes.count; i++)
        sched_put(&replay.sched, trace_node_object(options.dialect, &trace->nodes.items[i]),
                  NOW_MS);
    for (size_t i = 0; i < trace->arrivals.count; i++) {
        arrive(&replay, trace->arrivals.items[i]);
        options.on_progress(options.context, report);
    }
    depart_until(&replay, NEVER);
    for (size_t i = 0; i < report->pod_count; i++) {
        if (!report->pods[i].node && !report->pods[i].reason)
            give_up(&replay, i);
    }
    sched_free(&replay.sched);
    heap_free(&replay.departures);
    map_free(&replay.reasons);
    arena_free(&replay.arena);
}

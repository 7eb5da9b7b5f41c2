/* Replays of a trace as JSON: the pods of the first, and a summary of each. */
#include "base/json.h"
#include "base/quantity.h"
#include "model/card.h"
#include "view/replay_report.h"

static json_t *describe_pod(const struct replay_report *report, const struct replayed_pod *pod)
{
    json_t *cards = json_array();
    for (int index = 0; index < NODE_CARDS_MAX; index++) {
        if (pod->cards >> index & 1)
            json_array_append_new(cards, json_integer(index));
    }
    json_t *arrival =
        pod->arrival == NOT_OFFERED ? json_null() : json_integer((json_int_t)pod->arrival);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o*}", "name", json_printable(pod->name), "node",
                     json_printable(pod->node), "cards", cards, "reason",
                     json_printable(text_or(pod->reason, "")), "arrival", arrival, "waitedSeconds",
                     report->is_timed ? json_integer(pod->waited_s) : NULL);
}

static json_t *describe_curve(const struct replay_report *report)
{
    json_t *points = json_array();
    for (int demand = 0; demand <= DEMAND_PERCENT_MAX; demand++) {
        double allocated;
        if (replay_allocated_at(report, demand, &allocated))
            json_array_append_new(points, json_pack("[i, f]", demand, allocated));
    }
    return points;
}

static json_t *describe_waits(struct waits waits)
{
    return json_pack("{s:I, s:f, s:I, s:I, s:I}", "pods", (json_int_t)waits.count, "meanSeconds",
                     waits.mean_s, "medianSeconds", (json_int_t)waits.median_s, "p99Seconds",
                     (json_int_t)waits.p99_s, "longestSeconds", (json_int_t)waits.longest_s);
}

static json_t *describe_failure(const struct replay_report *report)
{
    if (!report->first_failure)
        return json_null();
    return json_pack("{s:o, s:f}", "pod", json_printable(report->first_failure->name),
                     "demandPercent", replay_percent(report, (double)report->first_failure_demand));
}

static json_t *describe_run(const struct replay_report *report)
{
    json_t *run = json_pack(
        "{s:s, s:I, s:I, s:I, s:I}", "policy", report->policy, "gpus",
        (json_int_t)(report->capacity / MILLI), "placed", (json_int_t)report->placed, "unplaced",
        (json_int_t)(report->offered - report->placed), "unsuited", (json_int_t)report->unsuited);
    json_with(run, "demandPercent", json_real(replay_percent(report, (double)report->demand)));
    json_with(run, "allocatedPercent",
              json_real(replay_percent(report, (double)report->peak_allocated)));
    json_with(run, "firstFailure", describe_failure(report));
    json_with(run, "waits", report->is_timed ? describe_waits(replay_waits(report)) : NULL);
    return json_with(run, "curve", describe_curve(report));
}

void replay_json(struct replay_reports reports, struct buf *out)
{
    const struct replay_report *first = &reports.items[0];
    buf_append_text(out, "{\"pods\": [");
    for (size_t i = 0; i < first->pod_count; i++) {
        buf_append_text(out, i ? ",\n  " : "\n  ");
        json_append_new(out, describe_pod(first, &first->pods[i]));
    }
    buf_append_text(out, "\n], \"runs\": [");
    for (size_t i = 0; i < reports.count; i++) {
        buf_append_text(out, i ? ",\n  " : "\n  ");
        json_append_new(out, describe_run(&reports.items[i]));
    }
    buf_append_text(out, "\n]}\n");
}

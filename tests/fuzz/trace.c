/* One table serves as both a trace's nodes and its pods. No replay gives out more than there is. */
#include "base/number.h"
#include "fuzz.h"
#include "sim/replay.h"

static void ignore_progress(void *context, const struct replay_report *so_far)
{
    (void)context, (void)so_far;
}

static void check_report(struct replay_report *report)
{
    const struct replay_reports reports = {report, 1};
    struct buf out = {0};
    CHECK(report->peak_allocated <= min64(report->capacity, report->demand));
    CHECK(report->placed + report->unsuited <= report->offered);
    replay_json(reports, &out);
    check_json(out.bytes);
    replay_text(reports, &out);
    replay_plot(reports, &out);
    buf_free(&out);
}

static void replay(const struct trace *trace, const char *policy)
{
    struct replay_report report = {0};
    const struct replay_options options = {fuzz_dialect(), replay_policy_named(policy),
                                           .on_progress = ignore_progress};
    replay_run(trace, options, &report);
    check_report(&report);
    arena_free(&report.arena);
}

void check_trace(const struct buf *sample)
{
    static const char *const policies[] = {"default", "best-fit", "binpack", "spread"};
    const char *path = save_sample(sample);
    struct trace trace = {.is_timed = sample->length % 2};
    struct err err;
    if (trace_read_nodes(&trace, path, &err) && trace_read_pods(&trace, path, &err))
        replay(&trace, policies[sample->length / 2 % COUNT_OF(policies)]);
    else
        check_printable(err.text);
    trace_free(&trace);
}

#include "cli/simulate_trace.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "sim/replay.h"

#define NAME "simulate"
#define PROGRESS_PAUSE_S 2

struct progress {
    size_t pods;
    time_t due_s;
    bool is_terminal, has_open_line;
};

struct flags trace_flags(struct trace_settings *settings, struct arena *arena)
{
    settings->seed = NO_SEED;
    const struct flag flags[] = {
        {"trace-nodes", "FILE", "A trace's nodes, as CSV, in the place of any PATH.",
         .text = &settings->nodes_path},
        {"trace-pods", "FILE", "Its pods. They are offered in the file's order.",
         .text = &settings->pods_path},
        {"timed", NULL, "Pods come and go at the trace's times.", .on = &settings->timed},
        {"policy", "NAME,...", "To compare on a trace, of\n" REPLAY_POLICY_NAMES ".",
         .list = &settings->policies},
        {"seed", "NUMBER", "Shuffle the trace's pods.", .number = &settings->seed,
         .most = INT64_MAX},
        {"demand", "PERCENT", "Drop or repeat pods until they ask for this much\nof the GPUs.",
         .number = &settings->demand_percent, .least = 1, .most = DEMAND_PERCENT_MAX},
        {"plot", "FILE", "Draw allocation against demand, as SVG.", .text = &settings->plot_path},
    };
    return FLAGS_COPY(arena, flags);
}

bool trace_is_wanted(const struct trace_settings *settings)
{
    return settings->nodes_path || settings->pods_path || settings->plot_path ||
           settings->policies.count || settings->timed || settings->seed != NO_SEED ||
           settings->demand_percent;
}

/* Each once, in the order in which they were first named. */
static struct strings policy_names(struct strings lists, struct arena *arena)
{
    VEC(const char *) names = {0};
    for (size_t i = 0; i < lists.count; i++) {
        struct strings list = text_split(arena, lists.items[i], ',');
        for (size_t j = 0; j < list.count; j++) {
            if (!strings_contain((struct strings){names.items, names.count}, list.items[j]))
                VEC_PUSH(&names, list.items[j]);
        }
    }
    if (!names.count)
        VEC_PUSH(&names, "default");
    struct strings result = {ARENA_COPY(arena, &names), names.count};
    VEC_FREE(&names);
    return result;
}

static enum exit_status check_usage(const struct trace_settings *settings, struct strings policies)
{
    if (!settings->nodes_path || !settings->pods_path)
        return usage_error(NAME, "a trace needs both --trace-nodes and --trace-pods");
    if (settings->timed && (settings->seed != NO_SEED || settings->demand_percent))
        return usage_error(NAME, "--timed keeps the trace's own arrivals, so it takes neither "
                                 "--seed nor --demand");
    for (size_t i = 0; i < policies.count; i++) {
        if (!replay_policy_named(policies.items[i]))
            return usage_error(NAME, "--policy: %s is none of " REPLAY_POLICY_NAMES,
                               text_excerpt(policies.items[i]).text);
    }
    return EXIT_DONE;
}

static bool load(struct trace *trace, const struct trace_settings *settings, struct err *err)
{
    trace->is_timed = settings->timed;
    if (!trace_read_nodes(trace, settings->nodes_path, err) ||
        !trace_read_pods(trace, settings->pods_path, err))
        return false;
    if (settings->seed != NO_SEED)
        trace_shuffle(trace, (uint64_t)settings->seed);
    return !settings->demand_percent ||
           trace_set_demand(trace, settings->demand_percent, (uint64_t)settings->seed, err) ||
           err_prefix(err, "--demand");
}

static time_t now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* A terminal gets one line that is rewritten, and a log a new one each time. */
static void show_progress(void *context, const struct replay_report *so_far)
{
    struct progress *progress = context;
    if (now_s() < progress->due_s)
        return;
    progress->due_s = now_s() + PROGRESS_PAUSE_S;
    progress->has_open_line = progress->is_terminal;
    fprintf(stderr, "%s%s: %zu of %zu pods offered%s", progress->is_terminal ? "\r\033[K" : "",
            so_far->policy, so_far->offered, progress->pods, progress->is_terminal ? "" : "\n");
}

static struct replay_reports replay_all(const struct trace *trace, const struct dialect *dialect,
                                        struct strings policies, struct arena *arena)
{
    struct replay_reports reports = {arena_alloc(arena, policies.count, sizeof *reports.items),
                                     policies.count};
    struct progress progress = {trace->arrivals.count, now_s() + PROGRESS_PAUSE_S,
                                .is_terminal = isatty(STDERR_FILENO)};
    for (size_t i = 0; i < policies.count; i++)
        replay_run(trace,
                   (struct replay_options){dialect, replay_policy_named(policies.items[i]),
                                           show_progress, &progress},
                   &reports.items[i]);
    if (progress.has_open_line)
        fputs("\r\033[K", stderr);
    return reports;
}

static bool write_plot(struct replay_reports reports, const char *path, struct err *err)
{
    struct buf svg = {0};
    replay_plot(reports, &svg);
    bool ok = file_write(path, &svg, err) || err_prefix(err, "--plot: %s", path);
    buf_free(&svg);
    return ok;
}

static void print_reports(struct replay_reports reports, bool as_json)
{
    struct buf out = {0};
    (as_json ? replay_json : replay_text)(reports, &out);
    fputs(buf_text(&out), stdout);
    fflush(stdout);
    buf_free(&out);
}

enum exit_status simulate_trace(const struct trace_settings *settings,
                                const struct dialect *dialect, bool as_json, struct arena *arena)
{
    struct strings policies = policy_names(settings->policies, arena);
    enum exit_status status = check_usage(settings, policies);
    if (status != EXIT_DONE)
        return status;
    struct trace trace = {0};
    struct err err;
    bool ok = load(&trace, settings, &err);
    if (ok) {
        struct replay_reports reports = replay_all(&trace, dialect, policies, arena);
        print_reports(reports, as_json);
        ok = !settings->plot_path || write_plot(reports, settings->plot_path, &err);
        for (size_t i = 0; i < reports.count; i++)
            arena_free(&reports.items[i].arena);
    }
    if (!ok)
        fprintf(stderr, "error: %s\n", err.text);
    trace_free(&trace);
    return ok ? EXIT_DONE : EXIT_FAILED;
}

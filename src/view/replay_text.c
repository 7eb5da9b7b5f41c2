/* Replays of a trace for the terminal: a row for each policy. */
#include <inttypes.h>
#include <stdio.h>

#include "base/duration.h"
#include "base/number.h"
#include "base/quantity.h"
#include "view/replay_report.h"
#include "view/table.h"

/* Where the literature compares policies. */
#define FULL_DEMAND 100
#define EXCESS_DEMAND 130

static void add_percent(struct table *table, bool is_known, double percent)
{
    char *text = text_printf("%.2f%%", percent);
    table_add(table, is_known ? text : NULL);
    free(text);
}

static void add_allocated_at(struct table *table, const struct replay_report *report, int demand)
{
    double percent;
    bool is_known = replay_allocated_at(report, demand, &percent);
    add_percent(table, is_known, percent);
}

static void add_waits(struct table *table, struct waits waits)
{
    table_add_number(table, (int64_t)waits.count);
    table_add(table, duration_format((int64_t)(waits.mean_s * SECOND_MS)).text);
    table_add(table, duration_format(waits.median_s * SECOND_MS).text);
    table_add(table, duration_format(waits.p99_s * SECOND_MS).text);
    table_add(table, duration_format(waits.longest_s * SECOND_MS).text);
}

static void add_row(struct table *table, const struct replay_report *report)
{
    table_add(table, report->policy);
    table_add_number(table, (int64_t)report->placed);
    table_add_number(table, (int64_t)(report->offered - report->placed));
    add_percent(table, true, replay_percent(report, (double)report->peak_allocated));
    add_percent(table, report->first_failure != NULL,
                replay_percent(report, (double)report->first_failure_demand));
    if (report->is_timed) {
        add_waits(table, replay_waits(report));
    } else {
        add_allocated_at(table, report, FULL_DEMAND);
        add_allocated_at(table, report, EXCESS_DEMAND);
    }
    table_end_row(table);
}

static void write_table(struct replay_reports reports, struct buf *out)
{
    static const char *const headings[] = {"POLICY",        "PLACED",  "UNPLACED", "ALLOCATED",
                                           "FIRST-FAILURE", "AT-100%", "AT-130%"};
    static const char *const timed_headings[] = {"POLICY",     "PLACED", "UNPLACED", "PEAK",
                                                 "FIRST-WAIT", "WAITED", "MEAN",     "MEDIAN",
                                                 "P99",        "LONGEST"};
    struct table table = {0};
    table_add_all(&table,
                  reports.items[0].is_timed ? STRINGS_OF(timed_headings) : STRINGS_OF(headings));
    table_end_row(&table);
    for (size_t i = 0; i < reports.count; i++)
        add_row(&table, &reports.items[i]);
    table_write(&table, "", out);
    table_free(&table);
}

void replay_text(struct replay_reports reports, struct buf *out)
{
    const struct replay_report *any = &reports.items[0];
    buf_printf(out,
               "Nodes: %zu, with %" PRId64 " GPUs. Pods: %zu, which ask for %.1f%% of them%s.\n",
               any->node_count, any->capacity / MILLI, any->offered,
               replay_percent(any, (double)any->demand), any->is_timed ? " over time" : "");
    if (any->unsuited)
        buf_printf(out, "Pods that no node could hold even if it were empty: %zu.\n",
                   any->unsuited);
    buf_append_text(out, "\n");
    write_table(reports, out);
    const char *gap = "\n";
    for (const struct replay_report *report = any; report < any + reports.count; report++) {
        if (!report->first_failure)
            continue;
        buf_printf(out, "%sUnder %s, the first to find no room was ", gap, report->policy);
        buf_append_printable(out, report->first_failure->name);
        buf_append_text(out, ".\n");
        gap = "";
    }
}

#include "view/metrics.h"

#include <inttypes.h>
#include <string.h>

#include "base/arena.h"
#include "base/quantity.h"

static void begin_family(struct metrics *metrics, const char *name, const char *type,
                         const char *help)
{
    metrics->family = name;
    buf_printf(metrics->out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void metrics_gauge(struct metrics *metrics, const char *name, const char *help)
{
    begin_family(metrics, name, "gauge", help);
}

void metrics_counter(struct metrics *metrics, const char *name, const char *help)
{
    begin_family(metrics, name, "counter", help);
}

static void append_label_value(struct buf *out, const char *value)
{
    struct buf printable = {0};
    buf_append_printable(&printable, value);
    for (const char *rest = buf_text(&printable); *rest;) {
        size_t plain = strcspn(rest, "\"\\");
        buf_append(out, rest, plain);
        rest += plain;
        if (*rest)
            buf_printf(out, "\\%c", *rest++);
    }
    buf_free(&printable);
}

static void begin_sample(struct metrics *metrics, const char *const *labels)
{
    buf_append_text(metrics->out, metrics->family);
    for (const char *const *label = labels; *label; label += 2) {
        buf_printf(metrics->out, "%c%s=\"", label == labels ? '{' : ',', label[0]);
        append_label_value(metrics->out, label[1]);
        buf_append_text(metrics->out, label[2] ? "\"" : "\"}");
    }
}

void metrics_sample(struct metrics *metrics, const char *const *labels, int64_t value)
{
    begin_sample(metrics, labels);
    buf_printf(metrics->out, " %" PRId64 "\n", value);
}

void metrics_sample_milli(struct metrics *metrics, const char *const *labels, int64_t thousandths)
{
    CHECK(thousandths >= 0);
    begin_sample(metrics, labels);
    buf_printf(metrics->out, " %" PRId64 ".%03" PRId64 "\n", thousandths / MILLI,
               thousandths % MILLI);
}

void metrics_sample_real(struct metrics *metrics, const char *const *labels, double value)
{
    begin_sample(metrics, labels);
    buf_printf(metrics->out, " %.15g\n", value);
}

void metrics_sample_ratio(struct metrics *metrics, const char *const *labels, int64_t part,
                          int64_t whole)
{
    metrics_sample_real(metrics, labels, whole ? (double)part / (double)whole : 0);
}

void histogram_add(struct histogram *histogram, int64_t ms)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BUCKETS && ms > INT64_C(1) << bucket)
        bucket++;
    if (bucket < HISTOGRAM_BUCKETS)
        histogram->buckets[bucket]++;
    histogram->count++;
    histogram->sum_ms += (uint64_t)ms;
}

void metrics_histogram(struct metrics *metrics, const char *name, const char *help,
                       const char *const *labels, const struct histogram *histogram)
{
    struct arena arena = {0};
    const char *label_value = labels[0] ? labels[1] : NULL;
    uint64_t so_far = 0;
    begin_family(metrics, name, "histogram", help);
    metrics->family = arena_printf(&arena, "%s_bucket", name);
    for (size_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        const char *bound = arena_printf(&arena, "%" PRId64, INT64_C(1) << bucket);
        so_far += histogram->buckets[bucket];
        metrics_sample(metrics, LABELS("le", bound, labels[0], label_value), (int64_t)so_far);
    }
    metrics_sample(metrics, LABELS("le", "+Inf", labels[0], label_value),
                   (int64_t)histogram->count);
    metrics->family = arena_printf(&arena, "%s_sum", name);
    metrics_sample(metrics, labels, (int64_t)histogram->sum_ms);
    metrics->family = arena_printf(&arena, "%s_count", name);
    metrics_sample(metrics, labels, (int64_t)histogram->count);
    metrics->family = NULL;
    arena_free(&arena);
}

void metrics_of_role(struct metrics *metrics, bool leads, uint64_t writes)
{
    metrics_gauge(metrics, "allot_build_info", "Always 1.");
    metrics_sample(metrics, LABELS("version", ALLOT_VERSION), 1);
    metrics_gauge(metrics, "allot_leader", "1 while this replica may write.");
    metrics_sample(metrics, NO_LABELS, leads);
    metrics_counter(metrics, "allot_api_writes_total", "Writes sent, those to the Lease aside.");
    metrics_sample(metrics, NO_LABELS, (int64_t)writes);
}

#include "view/metrics.h"

#include <inttypes.h>
#include <string.h>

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

void metrics_sample_ratio(struct metrics *metrics, const char *const *labels, int64_t part,
                          int64_t whole)
{
    begin_sample(metrics, labels);
    buf_printf(metrics->out, " %.15g\n", whole ? (double)part / (double)whole : 0);
}

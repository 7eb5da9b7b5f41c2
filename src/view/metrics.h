/* Prometheus' text format. Begin a family, then add its samples. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

/* Names and values in turn. Values may be any text. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_LABELS LABELS(NULL)

struct metrics {
    struct buf *out;
    const char *family;
};

void metrics_gauge(struct metrics *metrics, const char *name, const char *help);
void metrics_counter(struct metrics *metrics, const char *name, const char *help);
void metrics_sample(struct metrics *metrics, const char *const *labels, int64_t value);
void metrics_sample_milli(struct metrics *metrics, const char *const *labels, int64_t thousandths);
void metrics_sample_ratio(struct metrics *metrics, const char *const *labels, int64_t part,
                          int64_t whole); /* Of no whole, it is 0. */

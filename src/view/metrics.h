/* Prometheus' text format. Begin a family, then add its samples. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

/* Names and values in turn. Values may be any text. */
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_LABELS LABELS(NULL)

#define HISTOGRAM_BUCKETS 24

/* Of milliseconds. Bucket i counts what is over the last one's bound and at most 2^i. */
struct histogram {
    uint64_t buckets[HISTOGRAM_BUCKETS];
    uint64_t count, sum_ms;
};

void histogram_add(struct histogram *histogram, int64_t ms);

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
void metrics_sample_real(struct metrics *metrics, const char *const *labels, double value);

/* A whole family, with one label or none. */
void metrics_histogram(struct metrics *metrics, const char *name, const char *help,
                       const char *const *labels, const struct histogram *histogram);

/* The series that every role has. */
void metrics_of_role(struct metrics *metrics, bool leads, uint64_t writes);

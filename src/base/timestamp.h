/* RFC 3339 times, to and from Unix milliseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct timestamp {
    char text[48];
};

struct timestamp timestamp_seconds(int64_t unix_ms); /* Kubernetes' Time. */
struct timestamp timestamp_micros(int64_t unix_ms);  /* Kubernetes' MicroTime. */

/* Drops any fraction of a second. */
bool timestamp_parse(const char *text, int64_t *unix_ms);

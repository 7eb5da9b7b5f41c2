/* 64-bit arithmetic that saturates instead of wrapping, and units of time. */
#pragma once

#include <stdint.h>

#define NEVER INT64_MAX /* As a deadline. */
#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define MILLISECOND_NS INT64_C(1000000)

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int compare64(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static inline int64_t add64(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return b > 0 ? INT64_MAX : INT64_MIN;
    return sum;
}

/* `first` after one failure, doubling with each further one, up to `most`. */
static inline int64_t doubling_delay(int64_t first, int64_t most, int failures)
{
    int64_t delay = first;
    for (int i = 1; i < failures && delay < most; i++)
        delay *= 2;
    return min64(delay, most);
}

/* How long ago something was, as kubectl says it: 45s, 3m20s, 5h, 2d4h. */
#pragma once

#include <stdint.h>

struct age {
    char text[48];
};

/* `timestamp` is in RFC 3339. If it is not, or is NULL, the age is "<unknown>". */
struct age age_of(const char *timestamp, int64_t now_unix_ms);

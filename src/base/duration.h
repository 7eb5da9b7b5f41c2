/* Lengths of time as Go spells them: 90s, 1h30m, 0.5s, 250ms. A bare number is seconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool duration_parse(const char *text, int64_t *ms); /* Rounds down. */

struct duration_text {
    char text[32];
};

struct duration_text duration_format(int64_t ms); /* To the second, as in 1h2m3s. */

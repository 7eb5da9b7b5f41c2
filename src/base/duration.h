/* Lengths of time as Go spells them: 90s, 1h30m, 0.5s, 250ms. A bare number is seconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool duration_parse(const char *text, int64_t *ms); /* Rounds down. */

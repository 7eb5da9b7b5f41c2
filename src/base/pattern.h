/*
 * Regular expressions in Go's syntax, for names of Kubernetes' objects, which are ASCII.
 *
 * The C library's matcher can take seconds and gigabytes on a pattern of twenty bytes. This one
 * follows all ways through the pattern at once, so it takes each step at most once a character.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/err.h"

#define PATTERN_STEPS_MAX 4000 /* About one a character, with repeats such as {3} spelt out. */

struct pattern;

/* Returns NULL on an error, which then reads as the rest of a sentence about the text. */
const struct pattern *pattern_compile(const char *text, struct arena *arena, struct err *err);

/* Whether any part of the name matches. Adds the steps that it took to `*steps`. */
bool pattern_matches(const struct pattern *pattern, const char *name, int64_t *steps);

/* Regular expressions as Kubernetes' objects spell them, for the C library to match. */
#pragma once

#include "base/arena.h"
#include "base/err.h"

/*
 * Turns Go's syntax into a POSIX extended expression that compiles, and at a bounded cost. Returns
 * NULL on an error, which then reads as the rest of a sentence about the text.
 */
const char *pattern_from_go(const char *text, struct arena *arena, struct err *err);

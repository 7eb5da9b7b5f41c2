/* Label selectors as kubectl's -l takes them: a=b, a!=b, a, !a, a in (b,c), a notin (b,c). */
#pragma once

#include "base/err.h"
#include "model/labels.h"

/* NULL or an empty text matches everything. The result lives in the arena. */
bool selector_parse(const char *text, struct arena *arena, struct selector *selector,
                    struct err *err);

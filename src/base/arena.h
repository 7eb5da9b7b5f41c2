/* Memory that is released all at once. All zero is an empty arena, and a copy takes it over. */
#pragma once

#include <stddef.h>

#include "base/check.h"

struct arena {
    struct arena_chunk *newest;
};

void *arena_alloc(struct arena *arena, size_t count, size_t size); /* Zeroed. */
char *arena_strdup(struct arena *arena, const char *text);         /* NULL stays NULL. */
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
void arena_free(struct arena *arena);

/* Memory that is released all at once. All zero is an empty arena, and a copy takes it over. */
#pragma once

#include <stddef.h>

#include "base/check.h"

/* A copy of the items of anything that has `items` and `count`. */
#define ARENA_COPY(arena, array)                                                                   \
    arena_copy(arena, (array)->items, (array)->count, sizeof *(array)->items)

struct arena {
    struct arena_chunk *newest;
};

/* For objects that are kept by the thousand: it has this much room, and grows in small steps. */
struct arena arena_tight(size_t expected_bytes);

void *arena_alloc(struct arena *arena, size_t count, size_t size); /* Zeroed. */
char *arena_strdup(struct arena *arena, const char *text);         /* NULL stays NULL. */
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);
void arena_free(struct arena *arena);

/* Allocation that cannot fail. The API server holds all state, so a restart loses nothing. */
#pragma once

#include <stddef.h>

/* The struct that holds `member` at the address `pointer`. */
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

void *mem_alloc(size_t count, size_t size); /* Zeroed. */
void *mem_resize(void *block, size_t count, size_t size);
char *mem_strdup(const char *text); /* NULL stays NULL. */

/* Makes the owned string `*slot` a copy of `text`, which may be NULL. */
void mem_replace(char **slot, const char *text);

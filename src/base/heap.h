/* An intrusive priority queue from which any entry can be removed. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct heap_link {
    size_t place; /* One more than the index in its heap; 0 when in none. */
};

struct heap {
    bool (*precedes)(const struct heap_link *a, const struct heap_link *b);
    VEC(struct heap_link *) links;
};

/* Adds `link`, or moves it to where its changed key belongs. */
void heap_put(struct heap *heap, struct heap_link *link);

/* Does nothing for a link that is in no heap. */
void heap_remove(struct heap *heap, struct heap_link *link);

struct heap_link *heap_first(const struct heap *heap); /* NULL when empty. */
void heap_free(struct heap *heap);

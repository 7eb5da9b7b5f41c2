/* Growable arrays of any type. All zero is an empty one. Growing moves the items. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type takes none */                   \
        size_t count, capacity;                                                                    \
    }

#define VEC_PUSH(vec, ...)                                                                         \
    ((vec)->items = vec_grow((vec)->items, (vec)->count, &(vec)->capacity, sizeof *(vec)->items),  \
     (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)

/* Fills the gap with the last item, so order is not kept. */
#define VEC_REMOVE(vec, index) ((vec)->count--, (vec)->items[index] = (vec)->items[(vec)->count])

#define VEC_SORT(vec, compare) sort((vec)->items, (vec)->count, sizeof *(vec)->items, compare)

#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

void *vec_double(void *items, size_t *capacity, size_t item_size);

/* Returns `items` with room for one more than `count`. */
static inline void *vec_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    return count < *capacity ? items : vec_double(items, capacity, item_size);
}

/* qsort(), but an empty array may be NULL. */
void sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *));

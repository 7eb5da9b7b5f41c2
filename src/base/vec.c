#include "base/vec.h"

#include "base/mem.h"

#define FIRST_CAPACITY 4

void *vec_double(void *items, size_t *capacity, size_t item_size)
{
    *capacity = *capacity ? *capacity * 2 : FIRST_CAPACITY;
    return mem_resize(items, *capacity, item_size);
}

void sort(void *items, size_t count, size_t item_size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}

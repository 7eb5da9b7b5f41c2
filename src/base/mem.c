#include "base/mem.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CACHED_BYTES_MAX 1024

static void *or_abort(void *block)
{
    if (!block) {
        fputs("allot: out of memory\n", stderr);
        abort();
    }
    return block;
}

/* glibc's calloc() passes by its cache of small blocks. */
void *mem_alloc(size_t count, size_t size)
{
    size_t bytes;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes <= CACHED_BYTES_MAX)
        return memset(mem_resize(NULL, 1, bytes ? bytes : 1), 0, bytes);
    return or_abort(calloc(count, size));
}

void *mem_resize(void *block, size_t count, size_t size)
{
    return or_abort(reallocarray(block, count ? count : 1, size));
}

char *mem_strdup(const char *text)
{
    return text ? or_abort(strdup(text)) : NULL;
}

void mem_replace(char **slot, const char *text)
{
    char *copy = mem_strdup(text);
    free(*slot);
    *slot = copy;
}

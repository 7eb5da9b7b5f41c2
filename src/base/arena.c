#include "base/arena.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/mem.h"

/* Most arenas hold one decoded object of under a kilobyte, so chunks stay small. */
#define CHUNK_BYTES 512
#define SHARED_BYTES_MAX (CHUNK_BYTES / 4) /* More than this begins no chunk for others. */

struct arena_chunk {
    struct arena_chunk *older;
    size_t used, size;
    alignas(void *) char bytes[];
};

/* A large block gets a chunk of just its size, behind the newest, whose room stays in use. */
static struct arena_chunk *add_chunk(struct arena *arena, size_t bytes)
{
    bool is_large = bytes > (arena->newest ? SHARED_BYTES_MAX : CHUNK_BYTES);
    size_t room = is_large ? bytes : CHUNK_BYTES;
    struct arena_chunk **place = is_large && arena->newest ? &arena->newest->older : &arena->newest;
    struct arena_chunk *chunk = mem_alloc(1, sizeof *chunk + room);
    chunk->older = *place;
    chunk->size = room;
    *place = chunk;
    return chunk;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    CHECK(!__builtin_mul_overflow(count, size, &bytes));
    bytes += -bytes % alignof(void *);

    struct arena_chunk *chunk = arena->newest;
    if (!chunk || chunk->size - chunk->used < bytes)
        chunk = add_chunk(arena, bytes);
    chunk->used += bytes;
    return chunk->bytes + chunk->used - bytes;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    return count ? memcpy(arena_alloc(arena, count, size), items, count * size) : NULL;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    size_t size = strlen(text) + 1;
    return memcpy(arena_alloc(arena, size, 1), text, size);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    struct buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    char *copy = arena_strdup(arena, buf_text(&text));
    buf_free(&text);
    return copy;
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_chunk *chunk = arena->newest;
        arena->newest = chunk->older;
        free(chunk);
    }
}

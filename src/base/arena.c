#include "base/arena.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/mem.h"

/* Most arenas hold one decoded object of under a kilobyte, so chunks stay small. */
#define CHUNK_BYTES 512
#define TIGHT_CHUNK_BYTES 120
#define SHARED_BYTES_MAX TIGHT_CHUNK_BYTES /* More than this begins no chunk for others. */

#ifndef ARENA_SHARES_CHUNKS /* The fuzzer's does not, so that ASan guards each block. */
#define ARENA_SHARES_CHUNKS true
#endif

/* It is filled from its end, where texts need no padding between them. */
struct arena_chunk {
    struct arena_chunk *older;
    uint32_t room;
    uint32_t next_bytes; /* The size of the chunk to follow it. */
    alignas(void *) char bytes[];
};

static struct arena_chunk *add_chunk(struct arena_chunk **place, size_t bytes)
{
    size_t size = 0;
    CHECK(!__builtin_add_overflow(sizeof **place, bytes, &size));
    struct arena_chunk *chunk = mem_resize(NULL, 1, size);
    *chunk =
        (struct arena_chunk){*place, .next_bytes = *place ? (*place)->next_bytes : CHUNK_BYTES};
    *place = chunk;
    return chunk;
}

struct arena arena_tight(size_t expected_bytes)
{
    struct arena arena = {0};
    expected_bytes += -expected_bytes % alignof(void *);
    uint32_t room = (uint32_t)(expected_bytes < UINT16_MAX ? expected_bytes : UINT16_MAX);
    add_chunk(&arena.newest, room)->room = room;
    arena.newest->next_bytes = TIGHT_CHUNK_BYTES;
    return arena;
}

/* A large block gets a chunk of just its size, behind the newest, whose room stays in use. */
static void *take(struct arena *arena, size_t bytes, uint32_t alignment)
{
    struct arena_chunk *chunk = arena->newest;
    if (!ARENA_SHARES_CHUNKS)
        return add_chunk(&arena->newest, bytes)->bytes;
    if (!chunk || chunk->room < bytes) {
        if (bytes > (chunk ? SHARED_BYTES_MAX : CHUNK_BYTES))
            return add_chunk(chunk ? &chunk->older : &arena->newest, bytes)->bytes;
        uint32_t room = chunk ? chunk->next_bytes : CHUNK_BYTES;
        chunk = add_chunk(&arena->newest, room);
        chunk->room = room;
    }
    chunk->room -= (uint32_t)bytes;
    chunk->room -= chunk->room % alignment;
    return chunk->bytes + chunk->room;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes = 0;
    CHECK(!__builtin_mul_overflow(count, size, &bytes));
    return memset(take(arena, bytes, alignof(void *)), 0, bytes);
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
    return memcpy(take(arena, size, 1), text, size);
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

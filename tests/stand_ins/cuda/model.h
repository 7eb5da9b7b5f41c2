/* The stand-in's insides. Every handle and pointer that it gives out names one `struct object`. */
#pragma once

#include <stdbool.h>

#include "api.h"
#include "limiter/units.h"

#pragma GCC visibility push(hidden)

enum {
    CARDS_MAX = 16,
    MULTIPROCESSORS = 32,
    THREADS_PER_MULTIPROCESSOR = 1024,
};
#define CONTEXT_BYTES (64 * MIB)

enum kind {
    UNUSED,
    CONTEXT,
    BUFFER,
    ARRAY,
    MODULE,
    PHYSICAL,
    MAPPING,
    POOL,
    STREAM,
    EVENT,
    GRAPH
};

struct object {
    enum kind kind;
    int card;
    uint64_t bytes;       /* Of the card's memory. */
    uint64_t size;        /* In use of a pool; taken from one; mapped; or wanted by a graph. */
    struct object *owner; /* A context, with which it ends; a pool; or the memory that it maps. */
    struct object *graph; /* That a stream is capturing. */
    int references;
    int64_t ns;          /* When a stream falls idle or an event happens; how long a graph runs. */
    CUdeviceptr address; /* Of a mapping. */
};

/* cards.c */
bool cards_have(CUdevice ordinal); /* False before cuInit, and in a child forked after it. */
bool card_take(int card, uint64_t bytes);
void card_give_back(int card, uint64_t bytes);
uint64_t card_free_bytes(int card);
uint64_t card_total_bytes(int card);
int64_t card_run(int card, int64_t not_before_ns, int64_t length_ns); /* Returns when it ends. */

/* objects.c. The lock is recursive, and LOCKED holds it to the end of the block. */
int model_lock(void);
void model_unlock(const int *unused);
#define LOCKED __attribute__((cleanup(model_unlock), unused)) int locked = model_lock()

struct object *object_new(enum kind kind, int card, uint64_t bytes); /* NULL if the card is full. */
void object_free(struct object *object);
struct object *object_find(enum kind kind, uint64_t handle);
struct object *object_next(struct object *object); /* The first in use after it, or after NULL. */
#define FIND(kind, handle) object_find(kind, (uintptr_t)(handle))

/* contexts.c */
struct object *current_context(void);

/* streams.c */
struct object *stream_find(CUstream stream);
void spoil_captures(void); /* As a call does that is unsafe while some thread captures. */

/* pools.c */
void pool_give_back(struct object *pool, uint64_t bytes);
void pools_trim(void);
bool graph_reserve(const struct object *graph);

static inline CUstream per_thread(CUstream stream)
{
    return stream ? stream : CU_STREAM_PER_THREAD;
}

static inline uint64_t rounded_up(uint64_t bytes, uint64_t unit)
{
    return bytes_plus(bytes, unit - 1) / unit * unit;
}

#pragma GCC visibility pop

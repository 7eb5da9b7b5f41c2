/* The usage file, which all processes of a container map.
 *
 * Any of them may be killed at any instruction. So each has a slot that says what it holds, and a
 * record lock that the kernel drops when it dies; and the mutex is robust, with totals that can be
 * added up again from the slots. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "limiter/layout.h"
#include "limiter/pace.h"

enum {
    BOOKS_SLOTS = 1024
};

struct slot {
    bool is_taken;
    uint64_t bytes[LIMITER_CARDS_MAX][LIMITER_MEMORY_KINDS];
};

struct books {
    struct limiter_usage usage;
    pthread_mutex_t lock;
    int64_t swept_ns;
    struct pace paces[LIMITER_CARDS_MAX];
    struct slot slots[BOOKS_SLOTS];
};

/* If the file is of no use, says so and keeps books for this process alone. */
void books_join(const char *path);

/* These five are for a process that has joined, and the last three for the lock's holder. */
struct books *books_lock(void);
void books_unlock(void);
struct slot *books_own_slot(void);
void books_sweep(void); /* Takes back what dead processes held. */
void books_sweep_if_due(void);

/* For a process that has not joined: reads the totals as the agent does. */
struct limiter_card_usage books_peek(const char *path, int card);

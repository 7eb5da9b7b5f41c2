/* What this process got from the driver and has not given back, so that a free returns exactly what
 * was charged, to the card that was charged. A hash table with a lock of its own. */
#pragma once

#include "limiter/charge.h"

enum holding_kind { /* Keys of different kinds may be equal. */
    HOLDING_NONE,
    HOLDING_POINTER,
    HOLDING_ARRAY,
    HOLDING_MODULE,
    HOLDING_HANDLE,
    HOLDING_MAPPING,
};

struct holding {
    enum holding_kind kind;
    uint64_t key;
    struct charge charge;
    CUcontext context; /* With which it ends; NULL if it outlives contexts. */
    void *backing;     /* The pool or physical memory that bears the charge instead, if any, */
    uint64_t bytes;    /* and how much of that this is. */
};

/* Takes over the charge. If the host is out of memory, refunds it and returns false. */
bool holdings_add(struct holding *holding);

/* These return a copy, of kind HOLDING_NONE if the key is unknown. */
struct holding holdings_find(enum holding_kind kind, uint64_t key);
struct holding holdings_take(enum holding_kind kind, uint64_t key);

/* Completes a free. Take the holding before asking the driver, since another thread may be given
 * the same key before the answer is back. Returns the driver's result. */
CUresult holdings_finish_free(struct holding *taken, CUresult result);

void holdings_end_context(CUcontext context);

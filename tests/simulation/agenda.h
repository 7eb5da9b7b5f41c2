/* The simulation's time. Nothing happens but by appointment, and the clock leaps to the next. */
#pragma once

#include <stdint.h>

#include "base/heap.h"

/* Set `keep` and zero the rest. Must not move while it is booked. */
struct appointment {
    void (*keep)(struct appointment *appointment);
    int64_t due_ms;
    uint64_t order; /* Breaks ties. */
    struct heap_link link;
};

struct agenda {
    int64_t now_ms;
    uint64_t bookings;
    struct heap appointments;
};

void agenda_init(struct agenda *agenda);
void agenda_free(struct agenda *agenda);

/* A time that has passed means now. The second does nothing to one that is due sooner. */
void agenda_book(struct agenda *agenda, struct appointment *appointment, int64_t due_ms);
void agenda_hasten(struct agenda *agenda, struct appointment *appointment, int64_t due_ms);
void agenda_cancel(struct agenda *agenda, struct appointment *appointment);

/* Keeps the next appointment. If none is due by `end_ms`, moves there and returns false. */
bool agenda_step(struct agenda *agenda, int64_t end_ms);

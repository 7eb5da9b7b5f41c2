#include "simulation/agenda.h"

#include "base/mem.h"
#include "base/number.h"

static bool is_earlier(const struct heap_link *left, const struct heap_link *right)
{
    const struct appointment *a = CONTAINER_OF(left, struct appointment, link);
    const struct appointment *b = CONTAINER_OF(right, struct appointment, link);
    return a->due_ms != b->due_ms ? a->due_ms < b->due_ms : a->order < b->order;
}

void agenda_init(struct agenda *agenda)
{
    *agenda = (struct agenda){.appointments.precedes = is_earlier};
}

void agenda_free(struct agenda *agenda)
{
    heap_free(&agenda->appointments);
}

void agenda_book(struct agenda *agenda, struct appointment *appointment, int64_t due_ms)
{
    appointment->due_ms = max64(due_ms, agenda->now_ms);
    appointment->order = agenda->bookings++;
    heap_put(&agenda->appointments, &appointment->link);
}

void agenda_hasten(struct agenda *agenda, struct appointment *appointment, int64_t due_ms)
{
    if (!appointment->link.place || due_ms < appointment->due_ms)
        agenda_book(agenda, appointment, due_ms);
}

void agenda_cancel(struct agenda *agenda, struct appointment *appointment)
{
    heap_remove(&agenda->appointments, &appointment->link);
}

bool agenda_step(struct agenda *agenda, int64_t end_ms)
{
    struct heap_link *first = heap_first(&agenda->appointments);
    struct appointment *next = first ? CONTAINER_OF(first, struct appointment, link) : NULL;
    if (!next || next->due_ms > end_ms) {
        agenda->now_ms = max64(agenda->now_ms, end_ms);
        return false;
    }
    agenda->now_ms = next->due_ms;
    agenda_cancel(agenda, next);
    next->keep(next);
    return true;
}

#include "limiter/charge.h"

#include <stdatomic.h>

#include "limiter/books.h"
#include "limiter/say.h"
#include "limiter/settings.h"
#include "limiter/units.h"

/* Frameworks find out how much fits by trying, many times over. */
#define REFUSALS_APART_NS SECOND_NS

uint64_t charge_sum(const struct limiter_card_usage *usage)
{
    uint64_t sum = 0;
    for (int kind = 0; kind < LIMITER_MEMORY_KINDS; kind++)
        sum = bytes_plus(sum, usage->memory_bytes[kind]);
    return sum;
}

static bool fits(const struct books *books, int card, uint64_t more_bytes)
{
    return bytes_plus(charge_sum(&books->usage.cards[card]), more_bytes) <=
           settings_memory_limit(card);
}

static void book(struct books *books, struct charge *charge, uint64_t bytes)
{
    uint64_t *own = &books_own_slot()->bytes[charge->card][charge->kind];
    uint64_t *total = &books->usage.cards[charge->card].memory_bytes[charge->kind];
    *own = bytes_minus(*own, charge->bytes) + bytes;
    *total = bytes_minus(*total, charge->bytes) + bytes;
    charge->bytes = bytes;
}

bool charge_resize(struct charge *charge, uint64_t bytes)
{
    if (bytes == charge->bytes)
        return true;
    uint64_t more_bytes = bytes_minus(bytes, charge->bytes);
    struct books *books = books_lock();
    bool is_allowed = !more_bytes || fits(books, charge->card, more_bytes);
    if (!is_allowed) {
        books_sweep();
        is_allowed = fits(books, charge->card, more_bytes);
    }
    if (is_allowed)
        book(books, charge, bytes);
    books_unlock();
    return is_allowed;
}

void charge_force(struct charge *charge, uint64_t bytes)
{
    if (bytes == charge->bytes)
        return;
    book(books_lock(), charge, bytes);
    books_unlock();
}

void charge_refund(struct charge *charge)
{
    charge_force(charge, 0);
}

uint64_t charge_total(int card)
{
    struct books *books = books_lock();
    books_sweep();
    uint64_t total = charge_sum(&books->usage.cards[card]);
    books_unlock();
    return total;
}

static double in_mib(uint64_t bytes)
{
    return (double)bytes / (double)MIB;
}

CUresult charge_refuse(int card, uint64_t bytes)
{
    static _Atomic int64_t quiet_until_ns;
    int64_t now_ns = clock_now_ns();
    if (now_ns >= quiet_until_ns) {
        quiet_until_ns = now_ns + REFUSALS_APART_NS;
        say("out of GPU memory: this container is limited to %.0f MiB on card %d, uses %.0f MiB, "
            "and asked for %.1f MiB more",
            in_mib(settings_memory_limit(card)), card, in_mib(charge_total(card)), in_mib(bytes));
    }
    return CUDA_ERROR_OUT_OF_MEMORY;
}

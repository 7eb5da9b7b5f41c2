#include "limiter/holdings.h"

#include <pthread.h>
#include <stdlib.h>

#include "limiter/tenant.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

enum {
    FIRST_CAPACITY = 64,
    HASH_SHIFT = 32
};

/* Linear probing, at most half full. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct holding *cells;
static size_t capacity, count;

static size_t wrapped(size_t index)
{
    return index & (capacity - 1);
}

static size_t home_of(uint64_t key)
{
    /* Addresses differ only in their middle bits, which one multiplication spreads badly. */
    uint64_t hash = key * GOLDEN_RATIO;
    return wrapped((hash ^ hash >> HASH_SHIFT) * GOLDEN_RATIO >> HASH_SHIFT);
}

/* Where it is, or else the empty cell where it would go. */
static struct holding *cell_for(enum holding_kind kind, uint64_t key)
{
    size_t i = home_of(key);
    while (cells[i].kind && (cells[i].kind != kind || cells[i].key != key))
        i = wrapped(i + 1);
    return &cells[i];
}

static bool make_room(void)
{
    if (count < capacity / 2)
        return true;
    size_t old_capacity = capacity, new_capacity = capacity ? capacity * 2 : FIRST_CAPACITY;
    struct holding *old = cells, *grown = calloc(new_capacity, sizeof *grown);
    if (!grown)
        return false;
    cells = grown;
    capacity = new_capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].kind)
            *cell_for(old[i].kind, old[i].key) = old[i];
    free(old);
    return true;
}

/* Moves back whatever had probed past the cell, so that no tombstones pile up. */
static void vacate(size_t hole)
{
    for (size_t i = wrapped(hole + 1); cells[i].kind; i = wrapped(i + 1)) {
        if (wrapped(i - home_of(cells[i].key)) >= wrapped(i - hole)) {
            cells[hole] = cells[i];
            hole = i;
        }
    }
    cells[hole] = (struct holding){0};
    count--;
}

bool holdings_add(struct holding *holding)
{
    pthread_mutex_lock(&lock);
    bool has_room = make_room();
    if (has_room) {
        struct holding *cell = cell_for(holding->kind, holding->key);
        if (cell->kind)
            charge_refund(&cell->charge); /* Freed in some way that we did not see. */
        else
            count++;
        *cell = *holding;
    } else {
        charge_refund(&holding->charge);
    }
    pthread_mutex_unlock(&lock);
    return has_room;
}

struct holding holdings_find(enum holding_kind kind, uint64_t key)
{
    pthread_mutex_lock(&lock);
    struct holding found = count ? *cell_for(kind, key) : (struct holding){0};
    pthread_mutex_unlock(&lock);
    return found;
}

struct holding holdings_take(enum holding_kind kind, uint64_t key)
{
    struct holding taken = {0};
    if (!tenant_is_limited())
        return taken;
    pthread_mutex_lock(&lock);
    struct holding *cell = count ? cell_for(kind, key) : NULL;
    if (cell && cell->kind) {
        taken = *cell;
        vacate((size_t)(cell - cells));
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

CUresult holdings_finish_free(struct holding *taken, CUresult result)
{
    if (result == CUDA_SUCCESS)
        charge_refund(&taken->charge);
    else if (taken->kind)
        holdings_add(taken);
    return result;
}

void holdings_end_context(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < capacity; i++) {
        while (cells[i].kind && cells[i].context == context) {
            charge_refund(&cells[i].charge);
            vacate(i);
        }
    }
    pthread_mutex_unlock(&lock);
}

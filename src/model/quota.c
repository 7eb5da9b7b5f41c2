#include "model/quota.h"

#include <stdlib.h>

#include "base/number.h"

static struct quota_books *open_books(struct map *all, const char *ns)
{
    struct quota_books *books = map_get(all, ns);
    if (!books) {
        books = mem_alloc(1, sizeof *books);
        books->ns = mem_strdup(ns);
        map_put(all, books->ns, books);
    }
    return books;
}

static void close_if_unused(struct map *all, struct quota_books *books)
{
    if (books->pods || books->quotas.count)
        return;
    map_remove(all, books->ns);
    free(books->ns);
    free(books);
}

void quota_add(struct map *all, struct quota *quota)
{
    list_append(&open_books(all, quota->object.ns)->quotas, &quota->in_books);
}

void quota_remove(struct map *all, struct quota *quota)
{
    list_remove(&quota->in_books);
    close_if_unused(all, open_books(all, quota->object.ns));
}

/* Without a record, what it asked for: spoiling one's record must not win quota back. */
static struct share presumed_charge(const struct pod *pod)
{
    struct share total = {0};
    for (size_t i = 0; i < pod->shape->cards.count; i++) {
        const struct card_request *request = &pod->shape->cards.items[i];
        int64_t count = min64(request->count, NODE_CARDS_MAX);
        total.memory_mib += count * request->memory_mib;
        total.cores += count * request->cores;
    }
    total.cores = min64(total.cores, pod->shape->card_count * WHOLE_PERCENT);
    return total;
}

static bool is_unmeasured(const struct pod *pod)
{
    for (size_t i = 0; pod->record_fault && i < pod->shape->cards.count; i++) {
        if (pod->shape->cards.items[i].memory_percent)
            return true;
    }
    return false;
}

static struct share charge_of(const struct pod *pod)
{
    if (!pod->holding.charge_count)
        return presumed_charge(pod);
    struct share total = {0};
    for (size_t i = 0; i < pod->holding.charge_count; i++)
        total = share_add(total, pod->holding.charges[i].share);
    return total;
}

void quota_book(struct map *all, const struct pod *pod)
{
    if (!pod->shape->cards.count)
        return;
    struct quota_books *books = open_books(all, pod->object.ns);
    books->booked = share_add(books->booked, charge_of(pod));
    books->pods++;
    books->unmeasured_pods += is_unmeasured(pod);
}

void quota_unbook(struct map *all, const struct pod *pod)
{
    if (!pod->shape->cards.count)
        return;
    struct quota_books *books = open_books(all, pod->object.ns);
    books->booked = share_subtract(books->booked, charge_of(pod));
    books->pods--;
    books->unmeasured_pods -= is_unmeasured(pod);
    close_if_unused(all, books);
}

struct share quota_limit(const struct quota_books *books)
{
    struct share limit = {UNLIMITED, UNLIMITED, UNLIMITED};
    if (!books)
        return limit;
    LIST_FOR_EACH (link, &books->quotas) {
        const struct quota *quota = CONTAINER_OF(link, struct quota, in_books);
        limit.memory_mib = min64(limit.memory_mib, quota->memory_mib);
        limit.cores = min64(limit.cores, quota->cores);
    }
    return limit;
}

struct share quota_room(const struct quota_books *books)
{
    struct share room = quota_limit(books);
    if (books && room.memory_mib != UNLIMITED)
        room.memory_mib =
            books->unmeasured_pods ? 0 : max64(0, room.memory_mib - books->booked.memory_mib);
    if (books && room.cores != UNLIMITED)
        room.cores = max64(0, room.cores - books->booked.cores);
    return room;
}

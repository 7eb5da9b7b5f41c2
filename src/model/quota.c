#include "model/quota.h"

#include <stdlib.h>

#include "base/number.h"

static char *key_of(const char *ns, const struct family *family)
{
    return text_printf("%s/%s", ns, family->name);
}

static struct quota_books *find_books(const struct map *all, const char *ns,
                                      const struct family *family)
{
    char *key = key_of(ns, family);
    struct quota_books *books = map_get(all, key);
    free(key);
    return books;
}

const struct quota_books *quota_books_of(const struct map *all, const struct pod *pod)
{
    return pod->shape->family ? find_books(all, pod->object.ns, pod->shape->family) : NULL;
}

static struct quota_books *open_books(struct map *all, const char *ns, const struct family *family)
{
    struct quota_books *books = find_books(all, ns, family);
    if (!books) {
        books = mem_alloc(1, sizeof *books);
        *books = (struct quota_books){key_of(ns, family), mem_strdup(ns), .family = family};
        map_put(all, books->key, books);
    }
    return books;
}

static void close_if_unused(struct map *all, struct quota_books *books)
{
    if (books->pods || books->limits.count)
        return;
    map_remove(all, books->key);
    free(books->key);
    free(books->ns);
    free(books);
}

void quota_add(struct map *all, struct quota *quota)
{
    for (size_t i = 0; i < quota->limit_count; i++) {
        struct quota_limits *limits = &quota->limits[i];
        list_append(&open_books(all, quota->object.ns, limits->family)->limits, &limits->in_books);
    }
}

void quota_remove(struct map *all, struct quota *quota)
{
    for (size_t i = 0; i < quota->limit_count; i++) {
        list_remove(&quota->limits[i].in_books);
        close_if_unused(all, open_books(all, quota->object.ns, quota->limits[i].family));
    }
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
    /* A quota is in percent, as requests are. */
    if (pod->shape->family->cores_in_units)
        total.cores = card_requests_least_charge(pod->shape->cards).cores;
    return total;
}

void quota_book(struct map *all, const struct pod *pod)
{
    if (!pod->shape->cards.count)
        return;
    struct quota_books *books = open_books(all, pod->object.ns, pod->shape->family);
    books->booked = share_add(books->booked, charge_of(pod));
    if (!pod->tentative)
        books->promised = share_add(books->promised, charge_of(pod));
    books->pods++;
    books->unmeasured_pods += is_unmeasured(pod);
}

void quota_unbook(struct map *all, const struct pod *pod)
{
    if (!pod->shape->cards.count)
        return;
    struct quota_books *books = open_books(all, pod->object.ns, pod->shape->family);
    books->booked = share_subtract(books->booked, charge_of(pod));
    if (!pod->tentative)
        books->promised = share_subtract(books->promised, charge_of(pod));
    books->pods--;
    books->unmeasured_pods -= is_unmeasured(pod);
    close_if_unused(all, books);
}

struct share quota_limit(const struct quota_books *books)
{
    struct share limit = {UNLIMITED, UNLIMITED, UNLIMITED};
    if (!books)
        return limit;
    LIST_FOR_EACH (link, &books->limits) {
        const struct quota_limits *quota = CONTAINER_OF(link, struct quota_limits, in_books);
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

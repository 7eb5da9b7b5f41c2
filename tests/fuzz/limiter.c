/*
 * A sample is what a container has put in its usage file. The agent's figures stay in range, and
 * the next process to join the file starts with clean books.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number.h"
#include "fuzz.h"
#include "limiter/books.h"
#include "node/meters.h"

#define USAGE_PATH LIMITER_USAGE_FOLDER "/" LIMITER_USAGE_FILE
#define NEWS_FILE "news"
#define DEBT_MOST_NS (30 * SECOND_MS * MILLISECOND_NS)

static int open_scratch(const char *name)
{
    char *path = scratch_path(name);
    int file = open(path, O_RDWR | O_CREAT, S_IRWXU);
    CHECK(file >= 0);
    free(path);
    return file;
}

static void check_news(void)
{
    struct limiter_neighbours news;
    int file = open_scratch(LIMITER_NEIGHBOURS_FOLDER "/" NEWS_FILE);
    CHECK(read(file, &news, sizeof news) == sizeof news && news.magic == LIMITER_NEIGHBOURS_MAGIC);
    for (size_t card = 0; card < LIMITER_CARDS_MAX; card++)
        CHECK(news.cards[card] <= LIMITER_OUTRANKED);
    close(file);
}

/* Two containers on the same cards. Returns the time of the reading. */
static int64_t read_as_agent(void)
{
    struct leash leashes[2] = {{scratch_path(""), .limits.card_count = LIMITER_CARDS_MAX,
                                .limits.neighbours_file = NEWS_FILE}};
    for (size_t card = 0; card < LIMITER_CARDS_MAX; card++) {
        leashes[0].limits.cards[card].uuid[0] = (char)('a' + card);
        leashes[0].meters[card].window_start_ns = 1;
    }
    leashes[1] = leashes[0];
    struct ask asks[] = {{.leash = &leashes[0]}, {.leash = &leashes[1]}};
    struct tenant tenant = {.asks = asks, .ask_count = COUNT_OF(asks)};
    struct tenants tenants = {0};
    struct meters meters = {0};
    map_put(&tenants.by_key, "tenant", &tenant);
    meters_tick(&meters, &tenants);
    for (size_t card = 0; card < LIMITER_CARDS_MAX; card++) {
        const struct meter *meter = &leashes[0].meters[card];
        CHECK(meter_used_bytes(meter) >= 0);
        CHECK(meter->utilization >= 0 && meter->utilization <= WHOLE_PERCENT);
    }
    check_news();
    map_free(&tenants.by_key);
    free(leashes[0].folder);
    return (int64_t)meters.read_ns;
}

/* A real process keeps the mapping and the descriptor, the lowest free one, until it ends. */
static void join_as_limiter(int64_t earlier_ns)
{
    char *path = scratch_path(USAGE_PATH);
    int descriptor = open_scratch(USAGE_PATH);
    close(descriptor);
    books_join(path);
    struct books *books = books_lock();
    CHECK(books->usage.magic == LIMITER_USAGE_MAGIC && books_own_slot() == books->slots);
    for (size_t card = 0; card < LIMITER_CARDS_MAX; card++) {
        CHECK(memcmp(&books->usage.cards[card], &(struct limiter_card_usage){0},
                     sizeof books->usage.cards[card]) == 0);
        CHECK(books->paces[card].paid_ns <= books->swept_ns + DEBT_MOST_NS);
        const struct interval busy = {earlier_ns, earlier_ns + MILLISECOND_NS};
        CHECK(pace_count(&books->paces[card], busy) == MILLISECOND_NS);
        pace_charge(&books->paces[card], earlier_ns, MILLISECOND_NS, 1, earlier_ns);
    }
    books_unlock();
    CHECK(munmap(books, sizeof *books) == 0 && close(descriptor) == 0);
    free(path);
}

void fuzz_limiter(const struct buf *sample)
{
    make_scratch_folder(LIMITER_USAGE_FOLDER);
    make_scratch_folder(LIMITER_NEIGHBOURS_FOLDER);
    int file = open_scratch(USAGE_PATH);
    CHECK(ftruncate(file, 0) == 0);
    CHECK(write(file, sample->bytes, sample->length) == (ssize_t)sample->length);
    /* To this process too, a lock of this kind shows that the file is in use. */
    CHECK(fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0);
    int64_t read_ns = read_as_agent();
    close(file);
    join_as_limiter(read_ns);
}

#include "limiter/share.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include "limiter/books.h"
#include "limiter/settings.h"
#include "limiter/units.h"

static _Atomic uint8_t contention[LIMITER_CARDS_MAX];

static bool read_neighbours(struct limiter_neighbours *neighbours)
{
    int fd = open(settings_get()->neighbours_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool is_whole = read(fd, neighbours, sizeof *neighbours) == sizeof *neighbours;
    close(fd);
    return is_whole && neighbours->magic == LIMITER_NEIGHBOURS_MAGIC &&
           neighbours->version == LIMITER_VERSION &&
           (uint64_t)clock_now_ns() - neighbours->written_ns <=
               LIMITER_NEIGHBOURS_STALE_MS * MILLISECOND_NS;
}

void share_forget_neighbours(void)
{
    for (int card = 0; card < LIMITER_CARDS_MAX; card++)
        contention[card] = LIMITER_CONTENDED;
}

void share_hear_neighbours(void)
{
    struct limiter_neighbours neighbours;
    if (!settings_get()->neighbours_path[0] || !read_neighbours(&neighbours)) {
        share_forget_neighbours();
        return;
    }
    for (int card = 0; card < LIMITER_CARDS_MAX; card++)
        contention[card] = neighbours.cards[card];
}

bool share_is_capped(int card)
{
    const struct limiter_limits *limits = &settings_get()->limits;
    uint32_t percent = limits->cards[card].compute_percent;
    if (percent == 0 || percent >= WHOLE_CARD_PERCENT || limits->policy == LIMITER_POLICY_DISABLE)
        return false;
    return limits->policy == LIMITER_POLICY_FORCE || contention[card] != LIMITER_ALONE;
}

bool share_is_outranked(int card)
{
    return contention[card] == LIMITER_OUTRANKED &&
           settings_get()->limits.policy != LIMITER_POLICY_DISABLE;
}

int64_t share_want(int card, int64_t now_ns)
{
    struct books *books = books_lock();
    books->usage.cards[card].last_launch_ns = (uint64_t)now_ns;
    int64_t paid_ns = books->paces[card].paid_ns;
    books_unlock();
    return share_is_capped(card) ? paid_ns : 0;
}

void share_count(int card, struct interval busy, unsigned weight, int64_t now_ns)
{
    struct books *books = books_lock();
    struct pace *pace = &books->paces[card];
    int64_t busy_ns =
        weight == 1 ? pace_count(pace, busy)
                    : pace_count_estimate(pace, (busy.end_ns - busy.start_ns) * weight, now_ns);
    books->usage.cards[card].busy_ns += (uint64_t)busy_ns;
    /* Time that nobody else wanted is free. */
    if (weight == 1 && share_is_capped(card))
        pace_charge(pace, busy.start_ns, busy_ns,
                    settings_get()->limits.cards[card].compute_percent, now_ns);
    books_unlock();
}

#include "limiter/books.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "limiter/say.h"
#include "limiter/units.h"

#define SWEEP_PERIOD_NS (500 * MILLISECOND_NS)

enum {
    DOOR_BYTE = BOOKS_SLOTS, /* Locked while a process joins. Byte i is the lock of slot i. */
    ANY_USER = 0666,
};

static struct books private_books = {.lock = PTHREAD_MUTEX_INITIALIZER};
static struct books *books = &private_books;
static struct slot *own_slot = private_books.slots;

/* Never closed: closing any descriptor of a file drops all of a process's locks on it. */
static int file = -1;

static bool lock_byte(int command, short type, off_t byte)
{
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
    int result;
    do
        result = fcntl(file, command, &range);
    while (result < 0 && errno == EINTR);
    return result == 0;
}

/* Whether another process holds any of these slots. In doubt, one does. */
static bool are_held(int fd, off_t first, off_t count)
{
    struct flock range = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = count};
    return fcntl(fd, F_GETLK, &range) < 0 || range.l_type != F_UNLCK;
}

static void add_up(void)
{
    uint64_t totals[LIMITER_CARDS_MAX][LIMITER_MEMORY_KINDS] = {0};
    for (const struct slot *slot = books->slots; slot < books->slots + BOOKS_SLOTS; slot++)
        for (int card = 0; slot->is_taken && card < LIMITER_CARDS_MAX; card++)
            for (int kind = 0; kind < LIMITER_MEMORY_KINDS; kind++)
                totals[card][kind] += slot->bytes[card][kind];
    for (int card = 0; card < LIMITER_CARDS_MAX; card++)
        memcpy(books->usage.cards[card].memory_bytes, totals[card], sizeof totals[card]);
}

struct books *books_lock(void)
{
    if (pthread_mutex_lock(&books->lock) == EOWNERDEAD) {
        add_up();
        pthread_mutex_consistent(&books->lock);
    }
    return books;
}

void books_unlock(void)
{
    pthread_mutex_unlock(&books->lock);
}

struct slot *books_own_slot(void)
{
    return own_slot;
}

void books_sweep(void)
{
    bool found_dead = false;
    for (int i = 0; i < BOOKS_SLOTS; i++) {
        struct slot *slot = &books->slots[i];
        if (slot->is_taken && slot != own_slot && !are_held(file, i, 1)) {
            slot->is_taken = false;
            found_dead = true;
        }
    }
    if (found_dead)
        add_up();
    books->swept_ns = clock_now_ns();
}

void books_sweep_if_due(void)
{
    if (clock_now_ns() - books->swept_ns >= SWEEP_PERIOD_NS)
        books_sweep();
}

static int open_or_create(const char *path)
{
    const int flags = O_RDWR | O_CLOEXEC | O_NOFOLLOW;
    int fd = open(path, flags | O_CREAT | O_EXCL, ANY_USER);
    if (fd < 0)
        return errno == EEXIST ? open(path, flags) : -1;
    fchmod(fd, ANY_USER); /* Whatever the umask. */
    return fd;
}

static bool is_ours(const struct limiter_usage *usage)
{
    return usage->magic == LIMITER_USAGE_MAGIC && usage->version == LIMITER_VERSION;
}

/* Also what mends a file that was left by a reboot, or by a process killed half way through this.
 * Debts stay, or a script that runs one short program after another would never be held. */
static void start_afresh(struct books *shared)
{
    struct pace paces[LIMITER_CARDS_MAX] = {0};
    for (int card = 0; is_ours(&shared->usage) && card < LIMITER_CARDS_MAX; card++)
        paces[card] = pace_inherit(&shared->paces[card], clock_now_ns());
    memset(shared, 0, sizeof *shared);
    memcpy(shared->paces, paces, sizeof paces);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&shared->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    shared->usage.version = LIMITER_VERSION;
    shared->usage.magic = LIMITER_USAGE_MAGIC;
}

static struct books *map_file(void)
{
    bool is_first = !are_held(file, 0, BOOKS_SLOTS);
    /* On a full disk this fails now, where a sparse file would raise SIGBUS later. */
    errno = is_first ? posix_fallocate(file, 0, sizeof *books) : 0;
    if (errno)
        return NULL;
    struct books *shared = mmap(NULL, sizeof *books, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (shared == MAP_FAILED)
        return NULL;
    if (is_first)
        start_afresh(shared);
    if (lseek(file, 0, SEEK_END) >= (off_t)sizeof *books && is_ours(&shared->usage))
        return shared;
    munmap(shared, sizeof *books);
    errno = EPROTO;
    return NULL;
}

static struct slot *take_slot(void)
{
    for (int i = 0; i < BOOKS_SLOTS; i++) {
        if (!books->slots[i].is_taken && lock_byte(F_SETLK, F_WRLCK, i)) {
            books->slots[i] = (struct slot){.is_taken = true};
            return &books->slots[i];
        }
    }
    errno = EUSERS;
    return NULL;
}

static bool enter(void)
{
    struct books *shared = map_file();
    if (!shared)
        return false;
    books = shared;
    books_lock();
    books_sweep();
    own_slot = take_slot();
    books_unlock();
    return own_slot != NULL;
}

void books_join(const char *path)
{
    file = open_or_create(path);
    if (file < 0 || !lock_byte(F_SETLKW, F_WRLCK, DOOR_BYTE) || !enter()) {
        say("cannot share %s (%s), so the limits apply to this process alone", path,
            strerror(errno));
        books = &private_books;
        own_slot = private_books.slots;
    }
    lock_byte(F_SETLK, F_UNLCK, DOOR_BYTE);
}

struct limiter_card_usage books_peek(const char *path, int card)
{
    static atomic_int reader = -1; /* Never closed either: another thread may be joining. */
    if (reader < 0)
        reader = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    struct limiter_usage usage;
    bool is_in_use = pread(reader, &usage, sizeof usage, 0) == sizeof usage && is_ours(&usage) &&
                     are_held(reader, 0, BOOKS_SLOTS);
    return is_in_use ? usage.cards[card] : (struct limiter_card_usage){0};
}

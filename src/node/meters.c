#include "node/meters.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/number.h"
#include "net/loop.h"

#define WINDOW_NS ((uint64_t)(2 * SECOND_MS * MILLISECOND_NS))
#define WANTS_CARD_NS ((uint64_t)(LIMITER_WANTS_CARD_MS * MILLISECOND_NS))
#define BELIEVED_BYTES_MAX (UINT64_C(1) << 50)
#define NEIGHBOURS_MODE 0644

typedef VEC(struct leash *) leash_vec;

static uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)(now.tv_sec * SECOND_MS * MILLISECOND_NS + now.tv_nsec);
}

static bool has_users(int file)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(file, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* A container can put anything there. Even to open a device can do harm, so the file is looked at
 * first, and then opened by that handle. */
static int open_regular(const char *path)
{
    struct stat status;
    int handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0)
        return -1;
    char *by_handle = text_printf("/proc/self/fd/%d", handle);
    int file = fstat(handle, &status) == 0 && S_ISREG(status.st_mode)
                   ? open(by_handle, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
                   : -1;
    free(by_handle);
    close(handle);
    return file;
}

static struct limiter_usage read_usage(const struct leash *leash)
{
    struct limiter_usage usage;
    char *path = text_printf("%s/" LIMITER_USAGE_FOLDER "/" LIMITER_USAGE_FILE, leash->folder);
    int file = open_regular(path);
    free(path);
    if (file < 0)
        return (struct limiter_usage){0};
    bool is_valid = pread(file, &usage, sizeof usage, 0) == sizeof usage &&
                    usage.magic == LIMITER_USAGE_MAGIC && usage.version == LIMITER_VERSION;
    bool is_used = has_users(file);
    close(file);
    for (size_t i = 0; !is_used && i < LIMITER_CARDS_MAX; i++)
        memset(usage.cards[i].memory_bytes, 0, sizeof usage.cards[i].memory_bytes);
    return is_valid ? usage : (struct limiter_usage){0};
}

static void update(struct meter *meter, struct limiter_card_usage usage, uint64_t now_ns)
{
    uint64_t window_ns = now_ns - meter->window_start_ns;
    meter->usage = usage;
    if (window_ns < WINDOW_NS)
        return;
    uint64_t busy_ns = usage.busy_ns - meter->window_start_busy_ns;
    if (!meter->window_start_ns || usage.busy_ns < meter->window_start_busy_ns)
        busy_ns = 0;
    meter->utilization =
        busy_ns < window_ns ? (int64_t)(busy_ns * WHOLE_PERCENT / window_ns) : WHOLE_PERCENT;
    meter->window_start_ns = now_ns;
    meter->window_start_busy_ns = usage.busy_ns;
}

static bool wants(const struct leash *leash, const char *uuid, uint64_t now_ns)
{
    for (size_t i = 0; i < leash->limits.card_count; i++) {
        uint64_t launch_ns = leash->meters[i].usage.last_launch_ns;
        uint64_t distance_ns = launch_ns > now_ns ? launch_ns - now_ns : now_ns - launch_ns;
        if (strncmp(leash->limits.cards[i].uuid, uuid, LIMITER_UUID_SIZE) == 0)
            return launch_ns && distance_ns <= WANTS_CARD_NS;
    }
    return false;
}

static enum limiter_contention contention_of(const leash_vec *all, const struct leash *own,
                                             const char *uuid, uint64_t now_ns)
{
    enum limiter_contention contention = LIMITER_ALONE;
    for (size_t i = 0; i < all->count; i++) {
        const struct leash *other = all->items[i];
        if (other == own || !wants(other, uuid, now_ns))
            continue;
        if (other->limits.priority < own->limits.priority)
            return LIMITER_OUTRANKED;
        if (other->limits.priority == own->limits.priority)
            contention = LIMITER_CONTENDED;
    }
    return contention;
}

/* If this fails the file goes stale, and the limiter holds the container to its share. */
static void tell(const leash_vec *all, const struct leash *leash, uint64_t now_ns)
{
    struct limiter_neighbours news = {LIMITER_NEIGHBOURS_MAGIC, LIMITER_VERSION,
                                      .written_ns = now_ns};
    for (size_t i = 0; i < leash->limits.card_count; i++)
        news.cards[i] = (uint8_t)contention_of(all, leash, leash->limits.cards[i].uuid, now_ns);
    char *path = text_printf("%s/" LIMITER_NEIGHBOURS_FOLDER "/%.*s", leash->folder,
                             LIMITER_NAME_SIZE, leash->limits.neighbours_file);
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, NEIGHBOURS_MODE);
    free(path);
    if (file < 0)
        return;
    if (pwrite(file, &news, sizeof news, 0) == sizeof news)
        fchmod(file, NEIGHBOURS_MODE); /* Whatever the umask. */
    close(file);
}

static leash_vec leashes_of(const struct tenants *tenants)
{
    leash_vec leashes = {0};
    MAP_FOR_EACH (entry, &tenants->by_key) {
        const struct tenant *tenant = entry->value;
        for (size_t i = 0; i < tenant->ask_count; i++) {
            if (tenant->asks[i].leash)
                VEC_PUSH(&leashes, tenant->asks[i].leash);
        }
    }
    return leashes;
}

int64_t meters_tick(struct meters *meters, const struct tenants *tenants)
{
    if (loop_now_ms() < meters->due_ms)
        return meters->due_ms;
    leash_vec all = leashes_of(tenants);
    meters->read_ns = monotonic_ns();
    for (size_t i = 0; i < all.count; i++) {
        const struct limiter_usage usage = read_usage(all.items[i]);
        for (size_t card = 0; card < all.items[i]->limits.card_count; card++)
            update(&all.items[i]->meters[card], usage.cards[card], meters->read_ns);
    }
    for (size_t i = 0; i < all.count; i++)
        tell(&all, all.items[i], meters->read_ns);
    meters->due_ms = loop_now_ms() + LIMITER_NEIGHBOURS_PERIOD_MS;
    int64_t deadline_ms = all.count ? meters->due_ms : NEVER;
    VEC_FREE(&all);
    return deadline_ms;
}

int64_t meter_bytes(const struct meter *meter, enum limiter_memory_kind kind)
{
    uint64_t bytes = meter->usage.memory_bytes[kind];
    return (int64_t)(bytes < BELIEVED_BYTES_MAX ? bytes : BELIEVED_BYTES_MAX);
}

int64_t meter_used_bytes(const struct meter *meter)
{
    int64_t sum = 0;
    for (enum limiter_memory_kind kind = 0; kind < LIMITER_MEMORY_KINDS; kind++)
        sum += meter_bytes(meter, kind);
    return sum;
}

/* The cards, and what processes share of them: a file in each card's folder. */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model.h"

enum {
    USERS_MAX = 2048,
    LINE_SIZE = 256,
    DECIMAL = 10,
    HEXADECIMAL = 16,
    DRIVER_VERSION = 13000
};

struct user {
    _Atomic pid_t pid;
    _Atomic uint64_t bytes;
};

struct shared {
    _Atomic int64_t busy_until_ns;
    atomic_int user_count;
    struct user users[USERS_MAX];
};

static struct card {
    CUuuid uuid;
    uint64_t total_bytes;
    struct shared *shared;
    struct user *user;
} cards[CARDS_MAX];
static int card_count;
static bool is_forked;

static void parse_uuid(const char *text, CUuuid *uuid)
{
    for (size_t i = 0; i < sizeof uuid->bytes; i++, text += 2) {
        text += *text == '-';
        uuid->bytes[i] = (char)strtol((char[]){text[0], text[1], '\0'}, NULL, HEXADECIMAL);
    }
}

static const char *after(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0 ? line + strlen(start) : NULL;
}

static bool read_facts(const char *path, struct card *card)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    for (char line[LINE_SIZE]; fgets(line, sizeof line, file);) {
        const char *uuid = after(line, "uuid=GPU-"), *total = after(line, "total_bytes=");
        if (uuid)
            parse_uuid(uuid, &card->uuid);
        if (total)
            card->total_bytes = strtoull(total, NULL, DECIMAL);
    }
    fclose(file);
    return true;
}

/* Where the folder is read-only, the process has the card to itself. */
static void join(const char *path, struct card *card)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    bool is_shared = fd >= 0 && ftruncate(fd, sizeof *card->shared) == 0;
    card->shared = mmap(NULL, sizeof *card->shared, PROT_READ | PROT_WRITE,
                        is_shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
    if (fd >= 0)
        close(fd);
    card->user = &card->shared->users[card->shared->user_count++ % USERS_MAX];
    card->user->bytes = 0;
    card->user->pid = getpid();
}

static bool add_card(const char *folder, long index)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%ld/facts", folder, index);
    if (card_count == CARDS_MAX || !read_facts(path, &cards[card_count]))
        return false;
    snprintf(path, sizeof path, "%s/%ld/cuda", folder, index);
    join(path, &cards[card_count++]);
    return true;
}

static void note_fork(void)
{
    is_forked = true;
}

static void find_cards(void)
{
    pthread_atfork(NULL, NULL, note_fork);
    const char *folder = getenv("ALLOT_STAND_IN_GPUS");
    char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (folder && visible) {
        while (add_card(folder, strtol(visible, &visible, DECIMAL)) && *visible == ',')
            visible++;
    } else if (folder) {
        while (add_card(folder, card_count))
            continue;
    }
}

CUresult cuInit(unsigned flags)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_cards);
    if (is_forked || flags)
        return CUDA_ERROR_NOT_INITIALIZED;
    return card_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

bool cards_have(CUdevice ordinal)
{
    return !is_forked && ordinal >= 0 && ordinal < card_count;
}

static uint64_t used_bytes(int card, bool drops_dead)
{
    struct shared *shared = cards[card].shared;
    uint64_t sum = 0;
    for (int i = 0; i < shared->user_count && i < USERS_MAX; i++) {
        struct user *user = &shared->users[i];
        if (drops_dead && user->bytes && kill(user->pid, 0) < 0)
            user->bytes = 0;
        sum += user->bytes;
    }
    return sum;
}

bool card_take(int card, uint64_t bytes)
{
    uint64_t total = cards[card].total_bytes;
    if (bytes > total)
        return false;
    cards[card].user->bytes += bytes;
    if (used_bytes(card, false) <= total || used_bytes(card, true) <= total)
        return true;
    card_give_back(card, bytes);
    return false;
}

void card_give_back(int card, uint64_t bytes)
{
    cards[card].user->bytes -= bytes;
}

uint64_t card_free_bytes(int card)
{
    return bytes_minus(cards[card].total_bytes, used_bytes(card, true));
}

uint64_t card_total_bytes(int card)
{
    return cards[card].total_bytes;
}

int64_t card_run(int card, int64_t not_before_ns, int64_t length_ns)
{
    _Atomic int64_t *busy_until_ns = &cards[card].shared->busy_until_ns;
    int64_t seen_ns = *busy_until_ns, end_ns;
    do
        end_ns = ns_max(seen_ns, not_before_ns) + length_ns;
    while (!atomic_compare_exchange_weak(busy_until_ns, &seen_ns, end_ns));
    return end_ns;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = DRIVER_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = card_count;
    return cards_have(0) ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return cards_have(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice ordinal)
{
    if (!cards_have(ordinal))
        return CUDA_ERROR_INVALID_VALUE;
    *uuid = cards[ordinal].uuid;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice ordinal)
{
    bool is_count = attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
    *value = is_count ? MULTIPROCESSORS : THREADS_PER_MULTIPROCESSOR;
    return cards_have(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice ordinal)
{
    if (!cards_have(ordinal))
        return CUDA_ERROR_INVALID_VALUE;
    *bytes = cards[ordinal].total_bytes;
    return CUDA_SUCCESS;
}

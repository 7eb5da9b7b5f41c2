/* The three files through which the agent and the limiter talk. A container may outlive many
 * upgrades of the agent, so a change to any struct here takes a new LIMITER_VERSION.
 *
 *   limits       written once by the agent, before the container starts
 *   usage        kept by the container's processes, and read by the agent
 *   neighbours   rewritten by the agent a few times a second
 *
 * Card i is the same card in all three. Numbers are in the machine's byte order, and times are
 * nanoseconds of CLOCK_MONOTONIC. */
#pragma once

#include <assert.h>
#include <stdint.h>

/* Paths in the container. Only the usage folder is writable, and by every user. /etc/ld.so.preload
 * holds LIMITER_LIBRARY_PATH and a newline. */
#define LIMITER_ROOT "/usr/local/allot"
#define LIMITER_LIBRARY_PATH LIMITER_ROOT "/liballot-limiter.so"
#define LIMITER_LIMITS_PATH LIMITER_ROOT "/" LIMITER_LIMITS_FILE
#define LIMITER_USAGE_FOLDER_PATH LIMITER_ROOT "/" LIMITER_USAGE_FOLDER
#define LIMITER_NEIGHBOURS_FOLDER_PATH LIMITER_ROOT "/" LIMITER_NEIGHBOURS_FOLDER

#define LIMITER_LIMITS_FILE "limits"
#define LIMITER_USAGE_FOLDER "usage"
#define LIMITER_USAGE_FILE "usage" /* In the usage folder. The limiter creates it. */
#define LIMITER_NEIGHBOURS_FOLDER "neighbours"

enum {
    LIMITER_VERSION = 1,
    LIMITER_LIMITS_MAGIC = 0x4c544c41,     /* "ALTL" */
    LIMITER_USAGE_MAGIC = 0x55544c41,      /* "ALTU" */
    LIMITER_NEIGHBOURS_MAGIC = 0x4e544c41, /* "ALTN" */
    LIMITER_CARDS_MAX = 16,
    LIMITER_UUID_SIZE = 48,
    LIMITER_NAME_SIZE = 128,
};

/* Limits. */

enum limiter_policy {
    LIMITER_POLICY_DEFAULT, /* The compute share binds only while a neighbour wants the card. */
    LIMITER_POLICY_FORCE,   /* It always binds. */
    LIMITER_POLICY_DISABLE, /* Launches are never held, whatever the priority. */
};

enum limiter_log_level { /* The numbers of HAMi's LIBCUDA_LOG_LEVEL. */
    LIMITER_LOG_ERRORS = 0,
    LIMITER_LOG_WARNINGS = 2, /* The default. */
    LIMITER_LOG_INFO = 3,
};

enum {
    LIMITER_PRIORITY_DEFAULT = 1
};

struct limiter_card_limits {
    char uuid[LIMITER_UUID_SIZE]; /* As NVML spells it, "GPU-...", padded with NULs. */
    uint64_t memory_bytes;        /* 0: no limit. */
    uint32_t compute_percent;     /* 0, or 100 and more: no limit. */
    uint32_t padding;
};

struct limiter_limits {
    uint32_t magic, version;
    uint32_t policy;    /* An enum limiter_policy. */
    uint32_t log_level; /* An enum limiter_log_level. */
    int32_t priority;   /* nvidia.com/priority: the lower number outranks the higher. */
    uint32_t card_count;
    char neighbours_file[LIMITER_NAME_SIZE]; /* Its name in the neighbours folder, NUL-padded. */
    struct limiter_card_limits cards[LIMITER_CARDS_MAX];
};

/* Usage: the start of the file. What follows it is the limiter's own.
 *
 * The container can put anything at this path, so open it with O_NOFOLLOW | O_NONBLOCK, accept only
 * a regular file, use pread and never mmap, and expect any value. A file that is absent, short or
 * without the magic says that nothing is in use.
 *
 * Every process that uses a card holds a write lock on one byte of the file, and takes back the
 * memory of dead ones within a second or so. Nobody is left to do that for the last: when F_GETLK
 * finds no lock on the whole file, read `memory_bytes` as zeros. */

enum limiter_memory_kind {
    LIMITER_MEMORY_CONTEXT,
    LIMITER_MEMORY_MODULE,
    LIMITER_MEMORY_BUFFER,
    LIMITER_MEMORY_KINDS,
};

struct limiter_card_usage {
    uint64_t memory_bytes[LIMITER_MEMORY_KINDS]; /* The sum is what the container uses. */
    uint64_t busy_ns;        /* GPU time so far. It starts again from 0 when nobody holds a lock. */
    uint64_t last_launch_ns; /* Or when a launch last waited or ran; 0: never. */
};

struct limiter_usage {
    uint32_t magic, version;
    struct limiter_card_usage cards[LIMITER_CARDS_MAX];
};

/* Neighbours: one file for each container.
 *
 * A container wants a card if its last_launch_ns is within LIMITER_WANTS_CARD_MS of now, on either
 * side. Every LIMITER_NEIGHBOURS_PERIOD_MS the agent works out, for each card of each container,
 * which others want it, and writes the whole struct with one pwrite or by renaming.
 *
 * A file that is absent, or older than LIMITER_NEIGHBOURS_STALE_MS, reads as CONTENDED throughout:
 * without an agent every share binds, and nobody waits for a higher priority. */

enum {
    LIMITER_NEIGHBOURS_PERIOD_MS = 250,
    LIMITER_WANTS_CARD_MS = 1000,
    LIMITER_NEIGHBOURS_STALE_MS = 3000,
};

enum limiter_contention {
    LIMITER_CONTENDED, /* Another container of the same priority wants the card. */
    LIMITER_ALONE,     /* No other does, or only those of lower priority, which wait. */
    LIMITER_OUTRANKED, /* One of higher priority does. */
};

struct limiter_neighbours {
    uint32_t magic, version;
    uint64_t written_ns;
    uint8_t cards[LIMITER_CARDS_MAX]; /* Each an enum limiter_contention. */
};

static_assert(sizeof(struct limiter_limits) == 1176, "a new layout takes a new version");
static_assert(sizeof(struct limiter_usage) == 648, "a new layout takes a new version");
static_assert(sizeof(struct limiter_neighbours) == 32, "a new layout takes a new version");

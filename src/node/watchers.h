/*
 * Keeps a helper watching the cards.
 *
 * Only a fresh start of NVML finds a card that has come back, and only a fresh process is rid of a
 * thread that hangs. So while anything is amiss, a successor is started now and then. It takes over
 * when it has checked every card. The driver queues an event only for those who listen at the time,
 * so the predecessor stays until it has emptied its queues, and no event falls between the two.
 */
#pragma once

#include "node/card_files.h"
#include "node/helpers.h"

#define SLOW_CALL_FACTOR 6 /* Starting NVML and changing MIG instances take seconds. */

struct watcher {
    struct helper helper;
    uint64_t serial;
    int64_t started_ms, heard_ms;
    bool has_driver;
    int64_t driver_found_ms, card_count;
    uint64_t checked;                   /* A bit for each index. */
    int64_t drained_ms[NODE_CARDS_MAX]; /* It has reported each card's events up to then. */
    int64_t replaced_ms;
    bool has_links, has_all_links, is_outdated;
};

/* Set the two pointers; the rest starts as zero. */
struct watchers {
    struct helpers *helpers;
    struct card_files *files;
    struct watcher predecessor, present, successor;
    uint64_t serials;
    int64_t ended_ms; /* When a watcher last ceased to be present or successor. */
    int failures;
    int64_t tended_ms, awake_since_ms;
    uint64_t unreadable; /* A bit for each index that has been logged as such. */
    bool has_seen_all;
    char *trouble; /* Or NULL. */
};

/* Returns when to call it again at the latest. */
int64_t watchers_tend(struct watchers *watchers, int64_t now_ms);
void watchers_free(struct watchers *watchers);

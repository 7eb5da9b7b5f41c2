/* The container's limits: from the agent's file or, without one, from HAMi's variables. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "limiter/layout.h"

enum {
    NO_CARD = -1,
    WHOLE_CARD_PERCENT = 100
};

struct settings {
    struct limiter_limits limits; /* No cards: nothing is limited. */
    bool is_broken;               /* Limits were given, and cannot be understood. */
    bool has_uuids;               /* Or else cards are known by their index. */
    char usage_path[PATH_MAX];
    char neighbours_path[PATH_MAX]; /* Empty without an agent. */
};

/* Reads them on the first call. */
const struct settings *settings_get(void);

/* The card's place in the limits, or NO_CARD. */
int settings_find_card(const char *uuid, unsigned index);

/* UINT64_MAX if there is no limit. */
uint64_t settings_memory_limit(int card);

/* What all parts of one simulated run share: its time, its dice, its objects and its verdict. */
#pragma once

#include "base/err.h"
#include "base/rng.h"
#include "simulation/agenda.h"
#include "simulation/occurrence.h"
#include "simulation/store.h"

/* Small, so that pods compete. Capacity may vanish for a while, but never exceeds these. */
#define NODES 4 /* The last has whole, counted cards. */
#define CARDS 2
#define CARD_MIB 16000
#define NODE_CPUS 12
#define QUOTA_MIB 24000
#define TOP_PRIORITY 2

#define PICK(world, array) ((array)[world_pick(world, (int)COUNT_OF(array))])

/* Who is there. Each has all that the one before it has. */
enum cast {
    CAST_PODS,
    CAST_TEAMS, /* Queues and gangs. */
    CAST_JOBS,  /* And the controller. */
    CAST_FLEET, /* And the operator. */
    CAST_COUNT,
};

enum season {
    SEASON_STORM,      /* Users act, and everything fails. */
    SEASON_CALM,       /* Neither. */
    SEASON_AFTERSHOCK, /* Only allot and its connections fail, in a cluster that was at rest. */
    SEASON_THAW,       /* A calm in which all work ends. */
};

struct world {
    enum cast cast;
    enum season season;
    struct rng rng;
    struct agenda agenda;
    struct store store;
    int64_t counts[OCCURRENCE_COUNT];
    int64_t active_ms;    /* When anything but a Lease was last written, or asked to be. */
    bool is_untouched;    /* It was at rest, and nothing but faults has happened since. */
    bool caps_are_hidden; /* A scheduler has had to do without queues or PodGroups. */
    bool is_traced;
    bool has_failed;
    struct err failure; /* The first. */
};

int world_pick(struct world *world, int count); /* From 0 to count - 1. */
bool world_one_in(struct world *world, int count);
json_t *world_pick_object(struct world *world, const char *resource); /* NULL if there is none. */
int64_t world_within(struct world *world, int64_t most_ms);           /* A time from now on. */

void world_note(struct world *world, enum occurrence occurrence, const char *subject);
void world_trace(const struct world *world, const char *format, ...) PRINTF_LIKE(2);
void world_fail(struct world *world, const char *format, ...) PRINTF_LIKE(2);

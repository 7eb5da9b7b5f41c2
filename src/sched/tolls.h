/*
 * Whom a pod may evict, and what each eviction costs, during one plan.
 *
 * Both depend on who has been taken already: a budget runs out, a queue comes down to its share, a
 * gang loses its last spare member and then must go whole. So victims are taken and given back like
 * a stack, and nothing of that is left once the plan ends.
 */
#pragma once

#include "sched/budgets.h"
#include "sched/evictions.h"
#include "sched/sharing.h"

enum force {
    FORCE_NONE,
    FORCE_EVICT,
    FORCE_OUTWAIT, /* Nobody is evicted, but any pod may be counted on to end. */
};

/* Lower is better, and earlier fields count first. */
struct cost {
    int64_t broken_budgets;
    int64_t highest_priority; /* INT64_MIN with no victim. */
    int64_t ended_jobs;       /* Lone pods and whole gangs, but not spare members. */
    int64_t victims;          /* With those that must go along. */
    int64_t priority_sum;
    bool waits; /* For victims, or for pods that are leaving anyway. */
};

#define NO_COST ((struct cost){.highest_priority = INT64_MIN})
#define ENDLESS_COST ((struct cost){.broken_budgets = INT64_MAX})

int cost_compare(struct cost a, struct cost b);

/* A booked pod, with all that taking it touches. */
struct prey {
    struct pod *pod;
    struct coverage coverage;
    struct stricken_gang *gang; /* NULL unless it is in a real one. */
    struct squad *role, *part;
};

struct taking {
    struct prey prey;
    bool broke_gang;
};

/* Who asks, and by what right. */
struct claimant {
    const struct pod *pod;
    bool by_priority, by_reclaim;
    bool holds_room;          /* Stand-ins, which were placed around it, give way. */
    bool spares_gangs;        /* It takes only their spare members. */
    const char *awaited_node; /* Where it holds room until victims have left, or NULL. */
};

/* Must not move once it has begun. */
struct tolls {
    const struct ledger *ledger;
    const struct evictions *evictions;
    const struct sharing_rules *rules;
    enum force force;
    struct claimant claimant;
    struct arena arena;
    struct budgets budgets;
    struct map by_gang;
    VEC(struct taking) taken;
    bool primed;
    size_t primed_count; /* The first so many were on their way out already. */
};

void tolls_begin(struct tolls *tolls, const struct ledger *ledger,
                 const struct evictions *evictions, const struct sharing_rules *rules,
                 enum force force);
void tolls_end(struct tolls *tolls);

/* Counts in the evictions that are under way. Call once there is a claimant, before the rest. */
void tolls_prime(struct tolls *tolls);

/* Whether the claimant may take the room that this pod only holds, or wait for it to leave. */
bool tolls_displace(const struct tolls *tolls, const struct pod *tentative);
bool tolls_await(const struct tolls *tolls, const struct pod *pod);

/* The part of tolls_may_take() that does not depend on who is taken. */
bool tolls_may_touch(const struct tolls *tolls, const struct pod *pod);
bool tolls_is_reclaim(const struct tolls *tolls,
                      const struct pod *pod); /* Its priority is no ground. */

struct prey tolls_prey(struct tolls *tolls, struct pod *pod);
bool tolls_may_take(struct tolls *tolls, const struct prey *prey);
struct cost tolls_price(const struct tolls *tolls, const struct prey *prey, struct cost so_far);
struct cost tolls_take(struct tolls *tolls, const struct prey *prey, struct cost so_far);
void tolls_give_back(struct tolls *tolls, size_t keep); /* All but the first so many. */

/* Takes the rest of each gang and part that has been broken since the first `from` were taken. */
void tolls_take_remnants(struct tolls *tolls, size_t from);

/*
 * The scheduler's deciding core. Objects and the time go in, intents come out. It opens no
 * socket and reads no clock, so the daemon, `allot simulate` and the tests run the same code.
 *
 * Intents are pulled, one bounded step at a time. The caller stops when it has no room for more
 * writes or must attend to its lease, and so no decision goes stale in a backlog.
 */
#pragma once

#include "model/ledger.h"
#include "sched/backlog.h"
#include "sched/domains.h"
#include "sched/evictions.h"
#include "sched/intent.h"
#include "sched/offers.h"
#include "sched/pass.h"
#include "sched/refusals.h"
#include "sched/reports.h"
#include "sched/sharing.h"
#include "sched/sleepers.h"
#include "sched/statuses.h"

struct sched_options {
    struct strings scheduler_names; /* Borrowed. With none, every unbound pod is ours. */
    bool guests_only;               /* No pod is. See guests.h. */
    int64_t offer_ms;               /* How long room is kept for a guest. */
    bool preemption;                /* By pods that are in no gang. */
    struct sharing_rules sharing;
    const char *default_queue;  /* Borrowed; NULL for the usual. */
    struct strings tier_labels; /* Borrowed. See domains.h. */
    int64_t repair_ms;          /* See repairs.h. */
    bool releases;
    bool offline; /* There is no API server: nominations and claims need no waiting for. */
};

/*
 * Must not move once it is initialised. Others may read the ledger and the backlog, and change them
 * only through the calls below.
 */
struct sched {
    struct sched_options options;
    struct ledger ledger;
    struct backlog backlog;
    struct sleepers sleepers;
    struct tables tables;
    struct evictions evictions;
    struct reports reports;
    struct offers offers;
    struct refusals refusals;
    struct arena intent_arena; /* For the last intent. */
    bool has_news;             /* Something changed that may help a blocked line. */
    struct pass pass;
    struct domains domains;
    struct statuses statuses;
    struct list lost_members, cut_short; /* Stand-ins and gangs. See repairs.h. */
    int64_t unix_offset_ms; /* The date, less the time that is passed in. The owner's to keep. */
};

void sched_init(struct sched *sched, struct sched_options options);
void sched_free(struct sched *sched);

void sched_put(struct sched *sched, struct object *object, int64_t now_ms); /* Takes it over. */
void sched_remove(struct sched *sched, enum kind kind, const char *key, int64_t now_ms);

/* Between these, put every object of the kind. Those that were not put are removed. */
void sched_begin_list(struct sched *sched, enum kind kind);
void sched_end_list(struct sched *sched, enum kind kind, int64_t now_ms);

/* Has blocked lines tried again, as any news does. */
void sched_recheck(struct sched *sched);

void sched_set_sharing(struct sched *sched, struct sharing_rules rules);

/* Keeps what is derived from the ledger in step with it. Each step does so; a standby must too. */
void sched_keep_up(struct sched *sched, int64_t now_ms);

/* Each takes one step, which may yield an intent, and returns false if there was none to take. */
bool sched_place_step(struct sched *sched, int64_t now_ms, struct intent *intent);
bool sched_report_step(struct sched *sched, int64_t now_ms, struct intent *intent);

/* When each kind of step will next be due with no other news, or NEVER. */
int64_t sched_place_deadline(const struct sched *sched);
int64_t sched_report_deadline(const struct sched *sched);

/* Whether the pod is for us to place, if it waits for a node. */
bool sched_claims(const struct sched *sched, const struct pod *pod);

/* A stalled node gets the pods that need its lock only if no other node fits. */
void sched_set_stalled(struct sched *sched, struct node *node, bool stalled);

/* For a reserved pod whose bind was never sent. The first ends its reservation. The second
 * chooses its cards afresh on the same node, and ends the reservation if it no longer fits. */
void sched_withdraw(struct sched *sched, struct pod *pod, int64_t now_ms);
bool sched_refit(struct sched *sched, struct pod *pod, int64_t now_ms);

/*
 * Makes our own pod rest before its next try. Its reservation stays until a new version of it
 * arrives, for an error does not prove that the bind will never land.
 */
void sched_bind_failed(struct sched *sched, const char *uid, bool conflict, int64_t now_ms);

/* Call before each further write of an eviction. Once it has said no, the eviction is forgotten. */
bool sched_keeps_evicting(struct sched *sched, const char *victim);

/* For a victim that the API server will not evict. No plan counts on it for a while. */
void sched_spare(struct sched *sched, const char *victim, int64_t now_ms);

/* Drops every reservation, hold, offer and promise. The next leader must fence binds in flight. */
void sched_abandon(struct sched *sched, int64_t now_ms);

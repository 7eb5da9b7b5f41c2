/*
 * Answers the kubelet's calls for containers, one at a time and each within a bound.
 *
 * A call is judged afresh at every turn, from the kubelet's roll and the tenants as they are then.
 * Doubt is a reason to wait, and at the deadline to refuse. It never guesses.
 */
#pragma once

#include "kube/watch.h"
#include "node/carver.h"
#include "node/outfit.h"
#include "node/witness.h"

/* Hears of each Allocate. `tenant` is NULL if it is not known, and `refusal` if there is none. */
typedef void outcome_callback(void *context, const struct tenant *tenant, const char *refusal,
                              int64_t taken_ms);

/* Its pointers must outlive the allocator. */
struct allocator_options {
    const struct catalog *catalog;
    const struct outfitter *outfitter;
    struct tenants *tenants;
    struct watch *pods; /* Which feeds the tenants. */
    struct roll *roll;
    struct carver *carver;
    int64_t timeout_ms;
    outcome_callback *on_outcome;
    void *context;
};

struct allocator {
    struct allocator_options options;
    struct list inquiries; /* The first is being worked on. */
    struct witness witness;
};

void allocator_init(struct allocator *allocator, const struct allocator_options *options);
void allocator_free(struct allocator *allocator);

void allocator_take(struct allocator *allocator, const char *resource,
                    struct grpc_call *call); /* Takes it over. */
int64_t allocator_tick(struct allocator *allocator);

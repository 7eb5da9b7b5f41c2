/*
 * Reads a gang's spec from the API server before any of its pods is bound.
 *
 * Pods and specs arrive on separate watches. A pod can be seen before its ReplicaSet is, or before
 * the change to its group's minimum that came first. Bound on that view, a gang would start in
 * part.
 *
 * All pods that were reserved before a read was sent share that read.
 */
#pragma once

#include "base/map.h"
#include "model/pod.h"

struct actions;

/* Set the first field and zero the rest. */
struct confirmations {
    struct actions *actions;
    bool is_watched[KIND_COUNT]; /* The owner's to keep. */
    struct map by_gang;
};

/* Passes a reserved pod on to its node's gate: at once, or when its spec has been confirmed. */
void confirmations_bind(struct confirmations *confirmations, const struct pod *pod);

/* For a stop: withdraws every pod that still waits here. */
void confirmations_close(struct confirmations *confirmations);

/* Leaves the reservations to the caller. The writer must have abandoned its writes first. */
void confirmations_free(struct confirmations *confirmations);

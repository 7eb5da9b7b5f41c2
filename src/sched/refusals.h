/*
 * The pods for which kube-scheduler was told that no node will do.
 *
 * It tries such a pod again when it sees the cluster change, or else after five minutes. It cannot
 * see an offer expire or a card's ban end, and it may see a pod leave before we do. So a pod that
 * would now fit, and has not been asked about again, is nudged.
 */
#pragma once

#include "model/ledger.h"
#include "sched/intent.h"

/* All zero is empty. */
struct refusals {
    struct map by_uid;
    struct list in_turn;
    uint64_t as_of; /* The ledger's clock when the last round was planned. */
    size_t left_in_round;
    int64_t round_at_ms;
};

void refusals_add(struct refusals *refusals, const struct ledger *ledger, const char *uid);
void refusals_remove(struct refusals *refusals, const char *uid); /* If it is there. */
void refusals_clear(struct refusals *refusals);                   /* And frees the memory. */

/* As reports_step() and reports_deadline(). */
bool refusals_step(struct refusals *refusals, const struct ledger *ledger, int64_t now_ms,
                   struct intent *intent);
int64_t refusals_deadline(const struct refusals *refusals);

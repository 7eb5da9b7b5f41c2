/*
 * Room that is kept for a pod between kube-scheduler's asking for a node and its asking for a bind.
 *
 * The pod may not have reached us yet, and may change meanwhile, so a stand-in holds the room.
 * kube-scheduler never says that it has given up on a pod, so an offer expires.
 */
#pragma once

#include "model/ledger.h"

/* All zero is empty. */
struct offers {
    struct map by_uid;
    struct list by_expiry;
};

/* Takes over `stand_in`, a copy of the pod. The pod must have no offer, and every offer must last
 * equally long. */
void offers_make(struct offers *offers, struct ledger *ledger, struct pod *stand_in,
                 struct node *node, struct grants grants, int64_t expires_ms);

struct pod *offers_find(const struct offers *offers, const struct ledger *ledger, const char *uid);
void offers_drop(struct offers *offers, struct ledger *ledger, const char *uid); /* If any. */

/* No list names a stand-in, so each must be counted into one that has begun. */
void offers_join_list(const struct offers *offers, struct ledger *ledger);

/* With NEVER, drops them all and frees the memory. */
void offers_expire(struct offers *offers, struct ledger *ledger, int64_t now_ms);
int64_t offers_deadline(const struct offers *offers);

/*
 * What each queue is entitled to, and whose turn it is.
 *
 * Each resource is shared out from the root down. A queue that names what it deserves gets that,
 * and the others split the rest by weight, each taking no more than it wants. A queue may use more
 * while nobody else does, and can lose that to a queue that is within its own share.
 */
#pragma once

#include "model/gang.h"
#include "sched/sharing.h"

void shares_refresh(struct gangs *gangs); /* If anything has changed. */

/* The most that it uses of any resource, over what it deserves of that. */
double queue_share(const struct queue *queue);

/* The same over all that the cluster has. */
double gang_share(const struct gangs *gangs, const struct gang *gang);

/* Negative if `a` is served first, 0 if neither. */
int shares_compare(const struct queue *a, const struct queue *b);

/*
 * Whether a pod with this usage is within its queue's share, once all that is leaving has left.
 * One test says both who may reclaim and who is safe from it, so two pods never evict each other.
 * `counted` is whether the queue's books have the pod already.
 */
bool shares_entitle(const struct sharing_rules *rules, const struct queue *queue,
                    const struct usage *usage, bool counted);

/* The same for a counted pod, if the queue had `more`, which may be negative. */
bool shares_entitle_with(const struct sharing_rules *rules, const struct queue *queue,
                         const struct usage *usage, const struct tally *more);

/* Whether that holds for a counted pod in its queue, or in an ancestor that `gainer` is not under:
 * what a queue borrows from its siblings is not for outsiders to take back. */
bool shares_protect(const struct sharing_rules *rules, const struct queue *queue,
                    const struct usage *usage, const struct queue *gainer);

/* Whether a queue wants more of the resources in `usage`, and is below its share of those. */
bool shares_is_owed(const struct sharing_rules *rules, const struct queue *queue,
                    const struct usage *usage);

/* Whether another queue waits below its share of something that this one has too much of. */
bool shares_others_are_owed(const struct sharing_rules *rules, const struct queue_tree *tree,
                            const struct queue *queue);

/* False only if reclaiming from the other queues could bring this one nothing. */
bool shares_others_may_owe(const struct sharing_rules *rules, const struct queue_tree *tree,
                           const struct queue *queue);

/* Why one node will not do for one pod, as data and in words. */
#pragma once

#include "base/buf.h"
#include "model/node.h"

enum cause {
    CAUSE_UNKNOWN_NODE,
    CAUSE_MALFORMED_NODE,
    CAUSE_SET_ASIDE,
    CAUSE_TOO_FAR,
    CAUSE_NODE_GROUP,
    CAUSE_TAINT,
    CAUSE_NODE_SELECTOR,
    CAUSE_NODE_AFFINITY,
    CAUSE_RESOURCE,
    CAUSE_HOST_PORT,
    CAUSE_DISK_IN_USE,

    CAUSE_TOPOLOGY_KEY,
    CAUSE_POD_AFFINITY,
    CAUSE_POD_ANTI_AFFINITY,
    CAUSE_OTHERS_ANTI_AFFINITY,
    CAUSE_SPREAD,

    CAUSE_CLAIM_TAKEN,
    CAUSE_VOLUME_ELSEWHERE,
    CAUSE_NO_VOLUME,
    CAUSE_STORAGE_CAPACITY,
    CAUSE_ATTACH_LIMIT,

    CAUSE_NO_CARDS,
    CAUSE_NO_INVENTORY,
    CAUSE_EXCLUDED,
    CAUSE_UNREADABLE_INVENTORY,
    CAUSE_UNREADABLE_RECORD,

    /* The tests of one card for one container, in the order in which they are made. */
    CAUSE_CARD_COUNT,
    CAUSE_CARD_HEALTH,
    CAUSE_CARD_CORDON,
    CAUSE_CARD_MODE,
    CAUSE_CARD_TYPE,
    CAUSE_CARD_ID,
    CAUSE_CARD_OF_GANG,
    CAUSE_CARD_MEMORY,
    CAUSE_CARD_CORES,
    CAUSE_CARD_SLOTS,
    CAUSE_CARD_SIZE,
    CAUSE_CARD_IN_USE,
    CAUSE_CARD_NUMA,

    CAUSE_CARDS_TOGETHER,
    CAUSE_NO_PARTITION,
    CAUSE_SEARCH_TOO_LONG,
    CAUSE_QUOTA,
    CAUSE_QUEUE,
    CAUSE_NONE,
};

/* Its pointers are borrowed from the node and the pod. */
struct miss {
    enum cause cause;
    const char *subject; /* A name that ends the phrase, or a card test's unit; or NULL. */
    const struct host_port *port;
    const struct taint *taint;
    const struct resource *resource;
    const struct card_request *request;
    int64_t nearest; /* How much of what was wanted the node does have. */
};

/* Returns false, so that a test can fail in one statement. */
static inline bool missed(struct miss *miss, struct miss why)
{
    *miss = why;
    return false;
}

/* Appends what several nodes with this miss have in common: "have no card with 8 MiB free". */
void miss_describe(const struct miss *miss, struct buf *out);

/* The same of one node: "has no card with 8 MiB free". */
void miss_describe_one(const struct miss *miss, struct buf *out);

/* Appends the figure or the example for the nearest of them, if there is one: "largest 6". */
void miss_describe_nearest(const struct miss *miss, const struct node *node, struct buf *out);

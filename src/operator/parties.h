/* The order in which waiting nodes are upgraded, and which go together. */
#pragma once

#include "operator/gpu_node.h"

/* In the round's arena. */
struct party {
    const struct gpu_node **items;
    size_t count;
};

/* Set the first field and zero the rest. */
struct waiting_room {
    struct round *round;
    VEC(struct waiter *) waiters;
    struct groups by_gang;
    size_t next;
};

/* Add all before the first is taken. */
void waiting_room_add(struct waiting_room *room, const struct gpu_node *node);

/*
 * Takes the node with the least to lose, and with it the others of its gangs, and of theirs, for as
 * long as whole gangs fit within `most` nodes. A first gang that is larger is taken in part. The
 * party is empty when nobody is left.
 */
struct party waiting_room_next(struct waiting_room *room, size_t most);

void waiting_room_free(struct waiting_room *room);

/*
 * Lets binds through one at a time, on the nodes whose plugins need that.
 *
 * Such a plugin is not told which pod the kubelet is asking for. Each node has its own line, so a
 * slow one delays only its own pods. Their room is reserved while they stand in it.
 */
#pragma once

#include "base/value.h"
#include "daemon/actions.h"

/* Must not move once it is initialised. */
struct gates {
    struct actions *actions;
    int64_t lock_timeout_ms;
    size_t locked_count; /* Of nodes, by anybody. */
    struct map by_node;
    struct heap by_due;
    uint64_t as_of; /* The ledger's clock. */
};

void gates_init(struct gates *gates, struct actions *actions, int64_t lock_timeout_ms);
void gates_free(struct gates *gates);

/* Call with every node that the watch delivers, and after any has left the ledger. */
void gates_observe(struct gates *gates, const struct value *node);
void gates_drop_lost_node(struct gates *gates, const char *name);
void gates_drop_lost_nodes(struct gates *gates);

/* Binds a reserved pod: at once, or when its turn comes. */
void gates_bind(struct gates *gates, const struct pod *pod);

/* Ends the reservation of a pod that still stands in line. False if its bind has been sent. */
bool gates_withdraw(struct gates *gates, struct pod *pod);

/* Call only while leading. */
int64_t gates_tick(struct gates *gates);

/* For the end of a term. It leaves the reservations to the caller. */
void gates_abandon(struct gates *gates);

/* For a stop: withdraws every pod whose bind has not been sent. */
void gates_close(struct gates *gates);

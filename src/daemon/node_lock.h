/*
 * One node's lock, as HAMi's device plugins know it. The scheduler takes it for a pod and binds
 * that pod; the plugin reads from it which pod the kubelet is asking for, and frees it.
 *
 * Every write names the node's version and is judged by the watch alone, so a lost answer or a
 * rival's write needs no case of its own.
 */
#pragma once

#include "daemon/actions.h"
#include "dialect/hami_lock.h"

/* All zero, but for the first two fields, is one that has not been seen yet. */
struct node_lock {
    struct actions *actions;
    const char *node_name;
    char *node_version;

    char *text; /* NULL while it is free. The fields up to the gap are about this text. */
    struct arena arena;
    struct lock parsed;
    int64_t seen_ms;
    int64_t spent_ms;  /* Since when its holder has had no use for it, or 0. */
    int64_t marked_ms; /* When we first marked its holder as failed, or 0. */
    bool ours, holder_is_gone;

    char *claim, *claimant; /* The text that we last sent, and its pod's UID. */
    char *written_for;      /* The version that our last write named. */
    bool asking;
    int64_t next_ask_ms;
};

/* Returns whether anything changed. */
bool node_lock_observe(struct node_lock *lock, const struct value *node);
void node_lock_forget_writes(struct node_lock *lock);
void node_lock_free(struct node_lock *lock);

bool node_lock_is_held_for(const struct node_lock *lock, const struct pod *pod);

/* When a lock that is taken may be overwritten, unless it names a pod that stands in line. */
int64_t node_lock_lapse_ms(struct node_lock *lock, const struct node *node, int64_t timeout_ms,
                           int64_t now_ms);

/* For a lock that has lapsed: marks a holder that was never served as failed. Returns until when to
 * wait for that to show, which is not in the future if the lock may be overwritten. */
int64_t node_lock_retire_holder(struct node_lock *lock, const struct node *node, int64_t now_ms);

/* Whether a lock that has not lapsed names a pod that is not known to be bound here. */
bool node_lock_holder_is_unknown(const struct node_lock *lock, const struct node *node);

/* Both queue a request, whose key is made from the node's name as node_lock_name_in() undoes.
 * The first takes the lock for the pod, or with NULL frees it, once for each version of the node.
 * The second asks the API server about the holder. */
void node_lock_write(struct node_lock *lock, const struct node *node, const struct pod *pod,
                     write_callback *on_done, void *context);
void node_lock_ask(struct node_lock *lock, write_callback *on_done, void *context);
const char *node_lock_name_in(const struct write *write);

void node_lock_hear_answer(struct node_lock *lock, const struct write *question,
                           const struct http_response *response, int64_t now_ms);

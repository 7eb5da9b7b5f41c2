/* Where a node stands in its upgrade. All of it is on the node. */
#pragma once

#include "operator/node_edit.h"

#define SINCE_ANNOTATION "allot.dev/upgrade-since"
#define FAILURE_ANNOTATION "allot.dev/upgrade-failure"
#define TARGET_ANNOTATION "allot.dev/upgrade-target"       /* That it failed to reach. */
#define OWN_CORDON_ANNOTATION "allot.dev/upgrade-cordoned" /* Written with the cordon itself. */

enum upgrade_state {
    UPGRADE_UNKNOWN,
    UPGRADE_DONE,
    UPGRADE_REQUIRED,
    UPGRADE_CORDON,
    UPGRADE_WAIT,
    UPGRADE_DELETION,
    UPGRADE_DRAIN,
    UPGRADE_RESTART,
    UPGRADE_VALIDATION,
    UPGRADE_UNCORDON,
    UPGRADE_FAILED,
    UPGRADE_STATE_COUNT,
};

enum upgrade_state upgrade_state_of(const struct gpu_node *node);

/* A node that has failed still has its place. */
static inline bool upgrade_takes_a_place(enum upgrade_state state)
{
    return state >= UPGRADE_CORDON;
}

/* When it entered its state; 0 if someone else has put it there. */
int64_t upgrade_since(const struct gpu_node *node);

/* UPGRADE_UNKNOWN removes the label. */
void upgrade_enter(struct node_edit *edit, enum upgrade_state state, int64_t unix_ms);

/* Finds the best node that a pod fits as things stand. */
#pragma once

#include "sched/preferences.h"
#include "sched/trial.h"

enum outcome {
    OUTCOME_FITS,    /* The trial's placement says where. */
    OUTCOME_NO_NODE, /* No node suits its shape, so only a change to a node can help. */
    OUTCOME_REFUSED, /* Something else stands in its way. */
};

/* A stalled node is taken only if no other fits, and one named `shunned` last of all. */
enum outcome place(struct trial *trial, const char *shunned);

/* The same answer, by comparing all nodes with each other. */
enum outcome place_plainly(struct trial *trial, const char *shunned);

/* Each node's score for the attempt's shape, or NO_ENTRY where that does not fit. */
const int32_t *place_scores(const struct attempt *attempt);

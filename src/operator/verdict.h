/* The status of a ClusterPolicy or an NVIDIADriver. */
#pragma once

#include "control/round.h"

#define STATE_READY "ready"
#define STATE_NOT_READY "notReady"
#define REASON_FAILED "ReconcileFailed"

struct verdict {
    const char *state, *reason, *message;
    const char *ignored; /* A list of fields, or NULL. */
};

/* Writes it to the round's subject, if that says something else. */
void verdict_publish(struct round *round, struct verdict verdict);

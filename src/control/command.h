/* Commands are obeyed, and then deleted, by the reconcilers of their targets. */
#pragma once

#include "control/round.h"

struct order {
    const struct cached *object; /* NULL for none. */
    const char *action;
};

/* The first that is aimed at the round's subject. */
struct order command_for(struct round *round);

/* Deletes one that has no target. */
void command_reconcile(struct round *round);

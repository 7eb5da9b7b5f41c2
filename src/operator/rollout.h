/* Applies the operands that the round's subject asks for, and removes its others. */
#pragma once

#include "operator/operands.h"

/* All deeds are of one stage, so that an object that is refused holds up no other. */
void rollout_operands(struct round *round, const struct operands *operands, struct gpu_nodes nodes);

/* Whether the live object, which may be NULL, needs no apply. */
bool rollout_is_current(struct round *round, const struct cached *live, const json_t *object);

/* A list of the DaemonSets that are not yet current and ready on all their nodes, or the empty
 * text. */
const char *rollout_unready(struct round *round, const struct operands *operands);

/* Judges each write of the operator's as it lands, with none of its code. */
#pragma once

#include "simulation/world.h"

/* Set the world and zero the rest. */
struct upgrade_judge {
    struct world *world;
    struct map nodes; /* What is known of each, by name. */
    struct map pods;  /* And by UID. */
};

void upgrade_judge_observe(struct upgrade_judge *judge, const struct change *change);
void upgrade_judge_free(struct upgrade_judge *judge);

bool is_cordoned_by_operator(const struct upgrade_judge *judge, const json_t *node);

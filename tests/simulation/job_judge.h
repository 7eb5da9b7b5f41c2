/* Judges all that the controller does to Jobs and their pods, with none of its code. */
#pragma once

#include "simulation/world.h"

/* Set the world and zero the rest. */
struct job_judge {
    struct world *world;
    struct map dockets; /* By the Job's UID. */
    struct map pods;    /* By UID, those whose end has been entered in a docket. */
};

void job_judge_observe(struct job_judge *judge, const struct change *change);
void job_judge_free(struct job_judge *judge);

bool jobs_are_in_order(const struct job_judge *judge, struct err *err); /* At rest. */

/* One run of `allot doctor`, and its checks. None of them changes the cluster. */
#pragma once

#include "cli/lookout.h"
#include "view/checkup.h"

/* Must not move. */
struct examination {
    struct lookout lookout;
    struct checkup checkup;
    struct arena *arena;
    int64_t patience_ms;      /* With a pod or a Job about which nothing has been said. */
    struct map agents;        /* The names of the nodes that say that they have one. */
    struct strings own_names; /* The scheduler names that are surely allot's. */
    bool is_extender;         /* It places no pods itself. */
};

/* These ask the API server. The last needs the observer to have tried its load. */
void examine_crds(struct examination *examination);
void examine_controller(struct examination *examination);
void examine_rivals(struct examination *examination);
void examine_access(struct examination *examination);

/* These read the loaded books. */
void examine_scheduler(struct examination *examination, const struct report *report);
void examine_nodes(struct examination *examination, const struct report *report);
void examine_objects(struct examination *examination);

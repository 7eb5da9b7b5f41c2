/*
 * Runs reconcilers: each for an object that has changed, or whose looked-up objects have, or whose
 * time has come. It knows nothing of what they do.
 */
#pragma once

#include "base/heap.h"
#include "daemon/errand.h"

/* A reconciler, and the kind of object that it looks after. A kind may have several. */
struct office {
    enum api_kind kind;
    reconciler *run;
};

/* Its pointers must outlive the engine. */
struct engine_options {
    struct mirror *mirror;
    struct writer *writer;
    const struct control_settings *settings;
    const struct office *offices; /* Followed by one with no reconciler. */
    const char *reporter;         /* Of Events. */
};

/* Must not move once it is initialised. */
struct engine {
    struct engine_options options;
    struct map duties;       /* One for each office of each object. */
    struct groups interests; /* By topic. */
    struct list ready, busy;
    struct list deferred; /* Until it leads. */
    struct heap sleeping;

    struct ssh_key
        *spare_key; /* Or NULL. The owner makes one while some duty waits, and frees it. */
    bool key_is_spent;
    struct list wanting_keys;

    uint64_t rounds, refusals;
};

void engine_init(struct engine *engine, const struct engine_options *options);
void engine_free(struct engine *engine); /* The writer must have abandoned its writes first. */

/* Call only while leading, with the mirror loaded. */
int64_t engine_tick(struct engine *engine);

/* Call in its place while another leads, so that objects which come and go leave nothing behind. */
void engine_stand_by(struct engine *engine);

/* Drops what is under way, and looks at everything again. The same holds of the writer. */
void engine_abandon(struct engine *engine);

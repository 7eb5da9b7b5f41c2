/* What `allot why` has found out about a pod or a job. */
#pragma once

#include "base/json.h"
#include "view/screen.h"
#include "view/survey.h"

enum outlook {
    OUTLOOK_WAITS,
    OUTLOOK_FITS,  /* Nothing in the model keeps it from a node. */
    OUTLOOK_BOUND, /* No pod of it waits, and some have nodes. */
    OUTLOOK_ENDED,
    OUTLOOK_NO_PODS,
};

enum topic {
    TOPIC_REQUEST,
    TOPIC_QUOTA,
    TOPIC_GANG,
    TOPIC_QUEUE,
    TOPIC_PLACE,
    TOPIC_ROOM,
    TOPIC_COUNT,
};

/* What the scheduler, a controller or a kubelet has written down. */
struct record {
    const char *source; /* Such as "Pod train-0" or "Event, 5m ago". */
    const char *reason, *message;
};

struct step {
    const char *words;
    const char *command; /* That takes it, or NULL. */
};

/* Steps that, taken together, have been seen to let it run. */
struct remedy {
    struct step *steps;
    size_t step_count;
    const char *node; /* Where its first pod would then go. */
    size_t evictions; /* That it would cause. */
    double size;      /* By which remedies are ordered. */
};

/* Its strings and arrays live in an arena, and some are borrowed from the ledger. */
struct answer {
    const char *kind, *ns, *name; /* For manifests, only the last: their file. */
    enum outlook outlook;
    size_t bound, waiting, ended; /* Of its pods. */
    bool is_judged;               /* In the model. Else there are only the records. */

    const char *pod;              /* The one that the rest is about, or NULL. */
    const char *reason, *message; /* As the scheduler would write them; or NULL. */
    const char *facts[TOPIC_COUNT];
    size_t place, queue_length; /* From 1; 0 if it is in no line. */

    const char *miss; /* Of the nearest node, in words; or NULL. */
    struct node_survey nearest;

    bool has_searched;
    struct remedy *remedies; /* The smallest first. */
    size_t remedy_count;

    VEC(struct record) records;
    VEC(const char *) notes;
};

void answer_free(struct answer *answer);

void answer_text(const struct answer *answer, bool is_wide, struct screen *screen);
json_t *answer_json(const struct answer *answer); /* A public contract: add, but never change. */

/* `allot agent`: joins the work on the node to what the API server is told of it. */
#pragma once

#include "daemon/bulletin.h"
#include "view/metrics.h"

struct agent_options {
    struct site_options site; /* Its callback is filled in. */
    bool sets_labels, has_legacy_metrics;
};

/* Must not move once it is initialised. */
struct agent {
    struct agent_options options;
    struct writer writer;
    struct own_node node;
    struct site site;
    struct bulletin bulletin;

    uint64_t published; /* A hash of what the publication rests on, once the node has it. */
    int64_t first_word_ms;
    bool has_served;
    uint64_t grants, refusals;
    struct histogram allocate_times;

    int64_t stop_deadline_ms;
    bool has_stopped;
    char *fatal; /* Why it cannot start, if it cannot. */
};

bool agent_init(struct agent *agent, struct loop *loop, struct platform *platform,
                const struct agent_options *options, struct err *err); /* Free it either way. */
void agent_free(struct agent *agent);
int64_t agent_tick(struct agent *agent);

/* It first has the scheduler told that the cards are closed, and serves the pods on their way. */
void agent_stop(struct agent *agent);

bool agent_is_serving(const struct agent *agent);

/* Says once, in the log and in an Event on the Node, when its cards or its agent change state. */
#pragma once

#include "daemon/own_node.h"
#include "node/site.h"

#define AGENT_REPORTER "allot-agent"

/* All zero is one that has said nothing. */
struct bulletin {
    struct map standing; /* What was last said of each subject that is in trouble. */
};

void bulletin_update(struct bulletin *bulletin, const struct site *site,
                     const struct own_node *node);
void bulletin_free(struct bulletin *bulletin);

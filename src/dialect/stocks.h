/* Reads a node's cards, of every vendor. */
#pragma once

#include "dialect/decoder.h"
#include "model/node.h"

#define AGENT_ANNOTATION "allot.dev/agent"

/* The node has its labels and allocatable already. A malformed inventory closes its own cards. */
void read_stocks(struct decoder *decoder, const struct value *annotations,
                 const struct value *status, struct node_spec *node);

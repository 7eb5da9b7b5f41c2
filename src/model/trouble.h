/* What an operator should hear about a node: faults in its data, and shortfalls. */
#pragma once

#include "base/buf.h"
#include "model/node.h"

/* Fills the empty `out`, and leaves it empty if all is well. */
void trouble_describe(const struct node *node, struct buf *out);
void trouble_describe_shortfalls(const struct node *node, struct buf *out); /* It must exist. */

/* How much a pod would like a node that it fits, judging by that node alone. */
#pragma once

#include "model/node.h"

/* Never negative; higher is better. */
int32_t score_node(const struct shape *shape, const struct node *node);

/*
 * One node's way to a new driver, by the states of NVIDIA's operator. Each round takes one step,
 * in one write to the node, so a successor can go on from any. turns.h says when a node may begin.
 */
#pragma once

#include "operator/node_edit.h"

/* Whether the node's driver is to be replaced, whatever its state says so far. */
bool upgrade_is_needed(struct round *round, const struct gpu_node *node);

void upgrade_step(struct round *round, struct node_edit *edit);

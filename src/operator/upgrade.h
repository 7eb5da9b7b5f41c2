/*
 * One node's way to a new driver, by the states of NVIDIA's operator. Each round takes one step,
 * in one write to the node, so a successor can go on from any. turns.h says when a node may begin.
 */
#pragma once

#include "operator/node_edit.h"

void upgrade_step(struct round *round, struct node_edit *edit);

/*
 * Finds a shape's best node without a look at every node.
 *
 * Each shape has a tree whose leaves are the nodes' scores, in the order of their names, and whose
 * inner entries are the highest below them. A score costs far less than the hard rules, so a leaf
 * gets one as soon as its node covers the shape's extent. Only the winner is put to the rules; if
 * it fails, its leaf is struck out until the node next changes.
 */
#pragma once

#include "sched/attempt.h"

/* Of the nodes where node_could_fit(), the one that scores highest, then the first by name; or
 * NULL. No pod may be lifted. */
struct node *ranking_best(const struct attempt *attempt);

/*
 * A shape's tastes are the labels, taints and types of card that it accepts. Many shapes have the
 * same, and so share the verdicts of node_is_to_taste().
 */
#pragma once

#include "sched/tables.h"

/* Equal texts mean equal tastes. A digest would let one tenant's pod pass for another's. */
void tastes_describe(const struct shape *shape, struct buf *text);
void tastes_describe_selectors(const struct shape *shape, struct buf *text); /* A part of that. */

/* Positive where the node is to taste. It lasts as tables_get() says. */
const int32_t *tastes_table(struct tables *tables, const struct ledger *ledger,
                            const struct shape *shape);

/*
 * What a pod takes of its queue, and what a node adds to the cluster.
 *
 * Cards are counted in fractions: a slice is its larger share of a card's memory or of its cores.
 */
#pragma once

#include "model/shape.h"
#include "model/tally.h"

struct node_spec;

struct usage {
    const struct shape *shape;
    int64_t milli_cards, memory_mib, cores;
};

/* `node` may be NULL. A card of unknown size counts as whole. */
struct usage usage_of_holding(const struct shape *shape, const struct holding *holding,
                              const struct node_spec *node);

/* Bounds for a pod that has no cards yet. */
struct usage usage_at_least(const struct shape *shape);
struct usage usage_at_most(const struct shape *shape);

/* Gives each resource that it takes in turn. Start with `*cursor` at 0. */
bool usage_next(const struct usage *usage, size_t *cursor, struct amount *amount);
wide usage_get(const struct usage *usage, const char *resource);

void tally_add_usage(struct tally *tally, const struct usage *usage, int sign);
void tally_add_node(struct tally *tally, const struct node_spec *node, int sign);

/* Counts the node under the name of each resource that is the memory or the cores of its cards. */
void tally_count_card_parts(struct tally *tally, const struct node_spec *node, int sign);

static inline wide resource_milli(const struct resource *resource)
{
    return (wide)resource->amount * (resource_unit(resource->name) == IN_MILLI ? 1 : MILLI);
}

/* Reads a node's cards from HAMi's annotations. */
#pragma once

#include "dialect/decoder.h"
#include "dialect/vendor.h"
#include "model/node.h"

/* A malformed inventory is recorded in the spec. It closes the node's cards, not the node. */
void hami_read_inventory(struct decoder *decoder, const struct vendor *vendor,
                         const struct value *annotations, struct node_spec *spec);

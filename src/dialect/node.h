/* Reads a Node. */
#pragma once

#include "dialect/decoder.h"
#include "model/node.h"

struct object *node_decode(struct decoder *decoder, const struct value *root);

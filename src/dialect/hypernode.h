/* Reads a HyperNode. */
#pragma once

#include "dialect/decoder.h"

struct object *hypernode_decode(struct decoder *decoder, const struct value *root);

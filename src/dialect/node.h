/* Reads a Node. */
#pragma once

#include "base/value.h"
#include "model/node.h"

struct object *node_decode(const struct value *root);

/* Reads namespaces and disruption budgets. */
#pragma once

#include "dialect/decoder.h"
#include "model/policy.h"

struct object *namespace_decode(struct decoder *decoder, const struct value *root);
struct object *budget_decode(struct decoder *decoder, const struct value *root);

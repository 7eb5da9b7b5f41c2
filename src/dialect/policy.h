/* Reads namespaces and disruption budgets. */
#pragma once

#include "base/value.h"
#include "model/policy.h"

struct object *namespace_decode(const struct value *root);
struct object *budget_decode(const struct value *root);

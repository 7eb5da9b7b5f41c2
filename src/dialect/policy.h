/* Reads namespaces, disruption budgets and priority classes. */
#pragma once

#include "dialect/decoder.h"
#include "model/policy.h"

struct object *namespace_decode(struct decoder *decoder, const struct value *root);
struct object *budget_decode(struct decoder *decoder, const struct value *root);
struct object *priority_class_decode(struct decoder *decoder, const struct value *root);

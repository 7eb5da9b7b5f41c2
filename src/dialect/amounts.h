/* Lists of resources as queues and groups have them: in thousandths, as a slice is a fraction. */
#pragma once

#include "base/json.h"
#include "dialect/decoder.h"
#include "model/tally.h"

struct amounts read_amounts(struct decoder *decoder, const struct value *parent, const char *key);

/* The same with no limit on their number, for what allot has written itself. */
struct amounts read_all_amounts(struct decoder *decoder, const struct value *map);

/* A mapping of quantities, without those that are 0. */
json_t *json_amounts(struct amounts amounts);

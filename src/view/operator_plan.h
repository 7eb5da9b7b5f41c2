/* What the operator would do, as YAML: every object that it keeps, and comments on all else. */
#pragma once

#include "control/round.h"

bool operator_plan(const struct cache *cache, const struct control_settings *settings,
                   struct buf *out, struct err *err);

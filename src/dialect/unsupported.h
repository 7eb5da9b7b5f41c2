/* Hard constraints that allot cannot evaluate. A pod with one waits rather than be misplaced. */
#pragma once

#include "dialect/containers.h"
#include "model/shape.h"

void refuse_unsupported(struct decoder *decoder, const struct value *spec,
                        struct containers containers, struct shape *shape);

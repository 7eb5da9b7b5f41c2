/* Reads the HAMi annotations by which a pod narrows and orders its cards and nodes. */
#pragma once

#include "dialect/decoder.h"
#include "dialect/vendor.h"
#include "model/shape.h"

/* A malformed constraint becomes the shape's refusal; an unknown policy only its warning. */
void hami_read_wishes(struct decoder *decoder, const struct vendor *vendor,
                      const struct value *annotations, struct shape *shape);

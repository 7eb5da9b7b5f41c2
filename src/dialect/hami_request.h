/* Reads what a pod asks of cards from HAMi's resources and annotations. */
#pragma once

#include "dialect/containers.h"
#include "dialect/vendor.h"
#include "model/shape.h"

/* A request that makes no sense becomes the shape's refusal. */
void hami_read_requests(struct decoder *decoder, const struct vendor *vendor,
                        struct containers containers, struct shape *shape);

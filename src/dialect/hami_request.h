/* Reads what a pod's containers ask of one vendor's cards, in HAMi's resources. */
#pragma once

#include "dialect/containers.h"
#include "model/shape.h"

/* A request that makes no sense becomes the shape's refusal. */
struct card_requests hami_read_requests(struct decoder *decoder, const struct vendor *vendor,
                                        struct containers containers,
                                        const struct value *annotations, struct shape *shape);

/* Whether the pod asks for software limits where the vendor's default is templates. */
bool hami_wants_soft_mode(struct decoder *decoder, const struct vendor *vendor,
                          const struct value *annotations);

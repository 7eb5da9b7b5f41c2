/* Reads all that a pod asks of cards, in whichever vendor's words. */
#pragma once

#include "dialect/containers.h"
#include "model/shape.h"

void read_card_requests(struct decoder *decoder, struct containers containers,
                        const struct value *annotations, struct shape *shape);

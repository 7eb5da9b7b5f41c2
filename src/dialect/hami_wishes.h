/* Reads the HAMi annotations by which a pod narrows and orders its cards and nodes. */
#pragma once

#include "dialect/decoder.h"
#include "model/shape.h"

/* A malformed constraint becomes the shape's refusal; an unknown policy only its warning. */
void hami_read_wishes(struct decoder *decoder, const struct value *annotations,
                      struct shape *shape);

/* Whether the text would do as the annotation for each policy. */
bool hami_node_policy_is_valid(const char *text);
bool hami_card_policy_is_valid(const char *text);

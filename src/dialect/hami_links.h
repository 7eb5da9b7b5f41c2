/* Reads how well a node's cards are linked to each other. */
#pragma once

#include "dialect/card_list.h"
#include "dialect/decoder.h"
#include "model/node.h"

/* The node has its cards already. Malformed scores become its warning. */
void hami_read_links(struct decoder *decoder, const struct value *annotations,
                     const struct card_list *list, struct node_spec *node);

/* Reads one vendor's cards from a node's HAMi annotations. */
#pragma once

#include "dialect/card_list.h"
#include "dialect/decoder.h"
#include "model/node.h"

/* Adds the cards of the stock's family to the list, and says in the stock how that went. */
void hami_read_inventory(struct decoder *decoder, const struct value *annotations,
                         struct card_list *list, struct stock *stock);

/* A node's cards while they are being read. */
#pragma once

#include "model/card.h"

struct listed_card {
    struct card card;
    const char *group; /* Cards of one vendor and one group are linked; or NULL. */
};

struct card_list {
    struct listed_card items[NODE_CARDS_MAX];
    size_t count;
};

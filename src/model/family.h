/* A kind of card, such as one vendor's. A pod uses cards of one family; a node may have several. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Families are compared by address, and outlive every object that names them. */
struct family {
    const char *name;
    const char *resource;    /* The one by which nodes count these cards, or their slots. */
    const char *memory_unit; /* For messages. "MiB", unless its plugin chooses the unit. */
    const char *charged_as;  /* The resource that queues count these cards in. */
    const char *memory_resource, *cores_resource; /* Likewise, if there are such. */
    int64_t memory_factor;                        /* MiB in a unit of the former. */
    bool bound_in_order; /* A pod that asks in its words needs no lock, whatever the node says. */
    bool cores_in_units; /* A card lists compute units, and a percentage is of those. */
    bool equal_shares;   /* All tenants of a card must have the same size. */
    bool paired;         /* Several cards are given only as whole pairs: 0-1, 2-3, ... */
    bool kubelet_picks;  /* Cards are whole and a record binds nobody, so one may be missing. */
};

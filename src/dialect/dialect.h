/* All that an operator can set about how objects are read: the vendor table and some defaults. */
#pragma once

#include "base/err.h"
#include "base/map.h"
#include "base/vec.h"
#include "dialect/vendor.h"
#include "model/labels.h"

/* It must outlive every object that is decoded with it. */
struct dialect {
    struct arena arena;
    VEC(struct vendor *) vendors; /* NVIDIA is the first. */
    struct map by_resource;

    /* For pods with cards that name no policy, in the words of the annotations; or NULL. */
    const char *node_policy, *card_policy; /* They may change between objects. */
    struct strings
        served_nodes; /* If there are any, a node needs one of these labels, as key:value. */
    struct selector node_labels; /* Other nodes' HAMi inventories are left alone. */
};

/* Starts from the built-in vendors. Edit, then finish, then use. Free it either way. */
void dialect_init(struct dialect *dialect);
bool dialect_finish(struct dialect *dialect, struct err *err);
void dialect_free(struct dialect *dialect);

struct vendor *dialect_vendor_named(const struct dialect *dialect, const char *name); /* Or NULL. */

/* The vendor that a resource belongs to, or NULL. */
const struct vendor *dialect_vendor_for(const struct dialect *dialect, const char *resource);

/* Whether the resource describes a slice, and so is not counted on the node. */
bool dialect_describes_slice(const struct dialect *dialect, const char *resource);

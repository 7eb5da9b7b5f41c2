/* The name of an operand's image. */
#pragma once

#include "base/arena.h"

/* Each may be NULL. */
struct image_fields {
    const char *repository, *image, *version;
};

/*
 * `given.image` may be a whole name. With nothing given, `inherited` is used if there is one; what
 * is missing otherwise comes from `usual`. A tag gets the suffix, which may be NULL, and a digest
 * does not. Returns NULL if a piece is missing even so.
 */
const char *image_name(struct image_fields given, const char *inherited, struct image_fields usual,
                       const char *suffix, struct arena *arena);

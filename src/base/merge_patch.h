/* JSON merge patches (RFC 7386). */
#pragma once

#include <jansson.h>

/* The smallest patch that turns one object into the other, or NULL if they are alike. A member
 * that is null counts as absent. */
json_t *merge_patch_between(const json_t *from, const json_t *to);

/* The keys of a row of the vendor table. Where HAMi's config has a key, it is spelt the same. */
#pragma once

#include "dialect/decoder.h"
#include "dialect/vendor.h"

/* Reads a mapping's `member` as if its key were `key`. Returns false if rows have no such key. */
bool vendor_row_set(struct decoder *decoder, struct vendor *vendor, const char *key,
                    const struct value *member);

/* Puts the row's name in the place of each {name}. */
void vendor_row_expand(struct vendor *vendor, struct arena *arena);

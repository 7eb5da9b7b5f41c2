/*
 * A JSON reader for one object of a list or watch at a time. It makes one pass, builds no tree,
 * and allocates nothing once its two buffers have grown.
 *
 * One tenant's object must never break the stream that carries everyone's. So nesting is
 * unlimited (there is no recursion), invalid UTF-8 passes through, and escapes that a C string
 * cannot hold, NUL and lone surrogates, become U+FFFD.
 */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "base/value.h"
#include "base/vec.h"

/* All zero is an empty document. */
struct document {
    struct buf text; /* A copy of the input, with strings unescaped and terminated in place. */
    VEC(struct value) values;
    size_t depth_max, values_max; /* For input from strangers; 0 for no limit. */
};

/* Returns the root, which lasts until the next parse or free, or NULL on an error. */
const struct value *document_parse(struct document *document, const char *json, size_t length,
                                   struct err *err);

/* The same for the first of several values. Advances `*offset` past it and any white space. */
const struct value *document_parse_next(struct document *document, const char *json, size_t length,
                                        size_t *offset, struct err *err);

void document_free(struct document *document);

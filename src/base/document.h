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

#define JSON_SPACE " \t\r\n"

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

/* The two halves of that. The text, which is under 4 GiB, is spoilt as far as it has been parsed.
 * On an error `*offset` is its place, and `*expected` says what should have been there. */
void document_load(struct document *document, const char *json, size_t length);
const struct value *document_parse_at(struct document *document, size_t *offset,
                                      const char **expected);

void document_free(struct document *document);

/*
 * Reads JSON from a file of any size through a window, which grows only to hold one value. The
 * caller steps over the brackets and commas of large containers, and has their members parsed.
 */
#pragma once

#include <stdio.h>

#include "base/document.h"

/* Set the first two fields and zero the rest. */
struct json_window {
    FILE *file;
    struct buf bytes; /* Owned. Begins as what has been read from the file so far. */

    size_t at;       /* In `bytes`. */
    uint64_t passed; /* How many bytes of the file have left the window. */
    bool is_loaded;  /* The document has a copy of `bytes`. */
    struct document document;
    bool failed; /* For good. */
    struct err error;
};

/* Skips white space, and returns some of what follows it: nothing at the end or after a failure. */
const char *json_window_peek(struct json_window *window);

/* The same, but what it returns reaches past any run of these characters at its start. */
const char *json_window_peek_past(struct json_window *window, const char *characters);

/* Steps over `text`, which is short, if it comes next. */
bool json_window_accept(struct json_window *window, const char *text);

/* Returns the next value, or NULL on a failure. `*source` is its text, with any space after it.
 * Both last until the window is used again. */
const struct value *json_window_parse(struct json_window *window, const char **source,
                                      size_t *length);

bool json_window_fail(struct json_window *window, const char *expected); /* Returns false. */

/* Frees it, and returns the bytes that were read and not used. The file stays open. */
struct buf json_window_close(struct json_window *window);

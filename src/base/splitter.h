/*
 * Cuts JSON that arrives in arbitrary pieces into whole objects, so that a list of any length
 * needs the memory of one item. It only counts brackets; document.h judges the syntax.
 */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

/* Returns false to stop the stream. */
typedef bool splitter_sink(void *context, const char *json, size_t length);

/* Set the first two fields and zero the rest. */
struct splitter {
    /* How many brackets enclose the wanted objects: 0 in a watch, 2 in {"items": [...]}. */
    size_t object_depth;
    size_t bytes_max; /* For one object, and for the envelope. */

    struct buf envelope; /* When object_depth > 0: the rest, with "0" in each object's place. */
    struct buf object;   /* The part of the current object that has arrived. */
    size_t depth;
    bool in_object, in_string, escaped;
};

/* Returns false if the sink did, or if something is larger than bytes_max. */
bool splitter_feed(struct splitter *splitter, const char *bytes, size_t length, splitter_sink *sink,
                   void *context);
void splitter_free(struct splitter *splitter);

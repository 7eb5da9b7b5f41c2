/*
 * Reads a text of YAML or JSON documents as values. Anchors and merge keys are resolved.
 *
 * YAML's scalars, null aside, all arrive as strings. Whoever reads a field knows its type, and
 * so 0.1 never passes through a double and the label value "no" never becomes false.
 */
#pragma once

#include "base/err.h"
#include "base/value.h"

#define YAML_DEPTH_MAX 200
#define YAML_ALIASED_BYTES_MAX (64 << 20) /* What a text's aliases may expand to. */

/* `root` lasts for the call. Returns false, with an error, to stop. */
typedef bool yaml_sink(void *context, const struct value *root, struct err *err);

/* Calls `sink` for each document that is not empty. */
bool yaml_read(const char *text, size_t length, yaml_sink *sink, void *context, struct err *err);

/* The same for documents that are passed on to the API server: yaml_scalar.h gives the types. */
bool yaml_read_typed(const char *text, size_t length, yaml_sink *sink, void *context,
                     struct err *err);

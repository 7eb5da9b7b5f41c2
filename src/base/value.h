/*
 * One value of a parsed document. Values lie in one array in document order, each followed by
 * its descendants, so a field that nobody asks for is passed over in one step.
 *
 * Every function takes NULL for a value that is absent, so look-ups can be chained.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/buf.h"

enum value_type {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_NUMBER,
    VALUE_STRING,
    VALUE_ARRAY,
    VALUE_OBJECT,
};

struct value {
    const char *key;  /* NULL unless this is a member of an object. */
    const char *text; /* Of a string, number or boolean; else NULL. */
    uint32_t span;    /* How many values this one and its descendants are. */
    uint32_t parent;  /* How many values back its container is; 0 for the root. */
    uint32_t count;   /* Of direct children. */
    enum value_type type;
};

#define VALUE_FOR_EACH(each, container)                                                            \
    for (const struct value *(each) = value_first(container); (each); (each) = value_next(each))

const struct value *value_first(const struct value *container);
const struct value *value_parent(const struct value *child);
const struct value *value_next(const struct value *child);
size_t value_count(const struct value *container);
size_t value_span(const struct value *value);
bool value_is(const struct value *value, enum value_type type);

/* The member `key` of an object. A null member counts as absent, as it does in Kubernetes. */
const struct value *value_get(const struct value *object, const char *key); /* `key` may be NULL. */
const struct value *value_get_any_case(const struct value *object, const char *key);

/* The text of the scalar member `key`, or NULL. */
const char *value_get_text(const struct value *object, const char *key);

/* The first object in `array` whose member `key` has the given text, or NULL. */
const struct value *value_find(const struct value *array, const char *key, const char *text);

/* Reads true and false as JSON and YAML 1.1 spell them. */
bool value_to_bool(const struct value *value, bool *out);

/* Appends the way from the ancestor `root` down to `value`: spec.containers[0].name */
void value_path(const struct value *root, const struct value *value, struct buf *out);

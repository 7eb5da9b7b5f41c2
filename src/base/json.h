/* Writing JSON, with jansson. Reading is document.h. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/value.h"

#define JSON_COPY_DEPTH_MAX 200

/* A JSON string of any bytes, made safe as buf_append_printable() does. NULL gives null. */
json_t *json_printable(const char *text);

/* A number as a string, as annotations and quantities have it. */
json_t *json_decimal(int64_t number);

/* A copy of a parsed value. Whatever is nested deeper than JSON_COPY_DEPTH_MAX becomes null. */
json_t *json_from_value(const struct value *value);

/* The same of a mapping; anything else, and NULL, gives an empty one. */
json_t *json_copy_object(const struct value *value);

/* The member, which is made first if it is absent or of another type. Borrowed. */
json_t *json_open_object(json_t *object, const char *key);
json_t *json_open_array(json_t *object, const char *key);

/* Sets the member unless `value` is NULL, consumes that, and returns the object. */
json_t *json_with(json_t *object, const char *key, json_t *value);

/* Sets the member if it is absent or empty, unless `text` is NULL. */
void json_default_text(json_t *object, const char *key, const char *text);

/* As Go does, it leaves out a zero. */
void json_set_count(json_t *object, const char *key, int64_t count);

/* Both consume `tree` and write it compactly. */
void json_append_new(struct buf *out, json_t *tree);
char *json_to_text_new(json_t *tree);

/* The same as a JSON string, for an annotation or another field that holds only text. */
json_t *json_embedded_new(json_t *tree);

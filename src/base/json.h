/* Writing JSON, with jansson. Reading is document.h. */
#pragma once

#include <jansson.h>

#include "base/buf.h"
#include "base/value.h"

/* A JSON string of any bytes, made safe as buf_append_printable() does. NULL gives null. */
json_t *json_printable(const char *text);

/* A number as a string, as annotations and quantities have it. */
json_t *json_decimal(int64_t number);

/* A copy of a parsed value. Whatever is nested deeper than 200 levels becomes null. */
json_t *json_from_value(const struct value *value);

/* Both consume `tree` and write it compactly. */
void json_append_new(struct buf *out, json_t *tree);
char *json_to_text_new(json_t *tree);

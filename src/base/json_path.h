/* Look-ups in jansson's trees. Each takes NULL for an absent tree, and borrows its result. */
#pragma once

#include <jansson.h>

/* `path` is keys with dots between them: "metadata.name". */
json_t *json_at(const json_t *root, const char *path);
const char *json_text_at(const json_t *root, const char *path);

/* The first object in `array` whose member `key` has the given text, or NULL. */
json_t *json_find(const json_t *array, const char *key, const char *text);

/* Kubernetes objects as JSON trees. Every reader takes NULL, and its result is borrowed. */
#pragma once

#include <stdbool.h>

#include "base/json.h"

const char *text_at(const json_t *object, const char *key);

/* Two levels down, such as "spec", "nodeName". An absent number is 0. */
json_t *member(const json_t *object, const char *outer, const char *inner);
const char *member_text(const json_t *object, const char *outer, const char *inner);
int64_t member_number(const json_t *object, const char *outer, const char *inner);

const char *name_of(const json_t *object);
const char *uid_of(const json_t *object);
const char *label_of(const json_t *object, const char *key);
const char *annotation_of(const json_t *object, const char *key);
json_t *owner_reference_of(const json_t *object);
json_t *condition_of(const json_t *object, const char *type);
bool is_terminating(const json_t *object);
bool is_ready(const json_t *object);

json_t *first_container(const json_t *pod); /* Or of a template. */
int64_t limit_of(json_t *container, const char *resource);
const char *image_of(const json_t *pod);
const char *node_of(const json_t *pod);
bool is_in_phase(const json_t *pod, const char *phase);
bool has_ended(const json_t *pod);

/* Applies a JSON merge patch, and returns whether it changed anything. */
bool merge_patch(json_t *target, json_t *patch);

/* Many times faster than jansson's own, which would cost more than all that is under test. */
void append_json(struct buf *out, json_t *value);
json_t *parse_json(const char *text); /* The caller owns the result. */

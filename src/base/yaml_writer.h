/* Writing YAML, with libyaml. */
#pragma once

#include "base/json.h"

/* Consumes `tree`, and writes it as one document in block style. Control characters are escaped. */
void yaml_append_new(struct buf *out, json_t *tree);

/* Reads one document of a manifest or a kubectl dump into a simulation's input. */
#pragma once

#include "base/value.h"
#include "sim/input.h"

/* `file` is for messages. Whatever is wrong is noted in the input, and harms nothing else. */
void manifest_read(struct input *input, const char *file, const struct value *root);

/* One item of a document whose kind ends in "List". */
void manifest_read_item(struct input *input, const char *file, const struct value *item,
                        const char *list_kind);

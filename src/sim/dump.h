/* Reads JSON that is too large to hold, such as a whole cluster's pods, an item at a time. */
#pragma once

#include "base/json_window.h"
#include "sim/input.h"

bool dump_begins(const char *text);

/* Reads documents for as long as they are JSON. Those before a failure stay in the input. */
void dump_read(struct input *input, const char *file, struct json_window *window);

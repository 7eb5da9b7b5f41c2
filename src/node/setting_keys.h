/* The keys of the agent's configuration, wherever in a file they stand. */
#pragma once

#include "dialect/decoder.h"
#include "node/settings.h"

#define SPLIT_COUNT_MAX 1000

/* Reads the member `key` of `parent`. Returns false if it is no such key. */
bool setting_key_read(struct decoder *decoder, const struct value *parent, const char *key,
                      struct settings *settings);

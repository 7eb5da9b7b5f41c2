/* The node labels of NVIDIA's GPU feature discovery. */
#pragma once

#include "base/json.h"
#include "node/catalog.h"

#define FEATURES_TIME_LABEL "nvidia.com/gfd.timestamp"

/* All but that one. The catalog must have a machine. */
json_t *features_of(const struct catalog *catalog);

/* A new string, cut down to what the value of a label may be. */
json_t *label_value(const char *text);

/* Whether some other set of cards could give this label, so that it goes when they do. */
bool features_include(const char *key);

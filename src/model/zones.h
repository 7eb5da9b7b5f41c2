/* The labels by which a volume, older than node affinity, says where it is. */
#pragma once

#include "model/labels.h"

#define ZONE_LABEL_COUNT 4

extern const char *const zone_labels[ZONE_LABEL_COUNT];

/* A node with none of these labels is taken to be in every zone. */
bool zones_match(struct selector zones, struct labels node_labels);

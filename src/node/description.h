/* Reads a card's description, as nvml_survey.c and nvml_mig.c write it. */
#pragma once

#include "base/arena.h"
#include "base/value.h"
#include "node/machine.h"

/* Fills in all but the UUID, the links, the health and the readings. */
void description_read(const struct value *description, struct arena *arena, struct gpu *gpu);

/* What changes from moment to moment: signs of a card's health, and its readings. */
#pragma once

#include "base/json.h"
#include "node/nvml.h"

/* Adds the vitals to a REPORT_CHECK. Fails if the card cannot be reached. */
nvml_result nvml_read_vitals(struct nvml_device *device, json_t *check);

/* In the order of `enum reading`. */
json_t *nvml_read_readings(struct nvml_device *device);

/* What a card is, and how it is laid out. */
#pragma once

#include "base/json.h"
#include "node/nvml.h"

/* What stays the same while the driver is loaded. */
struct identity {
    struct nvml_device *device;
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE], name[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
    struct nvml_pci pci;
    int64_t index, minor, numa, memory_mib;
    int compute_major, compute_minor;
    bool drives_displays;
};

nvml_result nvml_identify(struct nvml_device *device, const char *sysfs, struct identity *identity);

/* Makes the fields of a REPORT_DESCRIPTION. After a failure they lack a part, and say why. */
nvml_result nvml_survey(const struct identity *identity, json_t **report);

/* The fields of a REPORT_DRIVER. */
json_t *nvml_survey_driver(const char *sysfs, unsigned card_count);

/* Changes when the kernel gives the driver a card or takes one away. */
uint64_t bound_cards_hash(const char *sysfs);

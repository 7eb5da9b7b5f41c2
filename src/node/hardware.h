/* What a node is made of, as Node Feature Discovery would label it. It needs no driver. */
#pragma once

#include "base/err.h"
#include "base/json.h"

struct hardware_sources {
    const char *sysfs, *os_release;
};

/* New labels, with null for one that must not be there. NULL if the PCI devices cannot be listed,
 * which does not mean that they are gone. */
json_t *hardware_labels(struct hardware_sources sources, struct err *err);

/* Makes the MIG instances that served pods were granted, and destroys those that no pod has. */
#pragma once

#include "node/driver.h"
#include "node/seats.h"

/* Set the first field and zero the rest. */
struct carver {
    struct driver *driver;
    bool has_ordered;
    int failures; /* In a row. */
    int64_t retry_ms;
    struct err failure;
};

/* Call it only while the tenants are all known. */
int64_t carver_tick(struct carver *carver, const struct catalog *catalog,
                    const struct tenants *tenants);

/* For a pod that is waiting: earlier failures were not its own. */
void carver_hurry(struct carver *carver);

/* Whether each instance of the tenant exists. */
bool carver_has_served(const struct carver *carver, const struct catalog *catalog,
                       const struct tenant *tenant, struct err *err);

/*
 * Keeps a current picture of the machine's cards, and judges their health.
 *
 * NVML is called only in a helper process, which is killed when a call hangs. Nothing here blocks.
 */
#pragma once

#include "base/err.h"
#include "net/loop.h"
#include "node/machine.h"

/* Its strings must outlive the driver. */
struct driver_options {
    const char *root;  /* Where the driver is installed. Its library is looked for anew at
                          each try, there and then on the loader's path. */
    const char *sysfs; /* Usually "/sys". */
    const char *ignored_xids,
        *critical_xids;      /* As DP_DISABLE_ and DP_ENABLE_HEALTHCHECKS; or NULL. */
    int64_t call_timeout_ms; /* Calls that are slow by nature get a multiple of it. */
    int64_t recovery_ms;     /* How long a closed card must pass its checks to open again. */
};

struct driver;

struct driver *driver_open(struct loop *loop, const struct driver_options *options);
void driver_close(struct driver *driver);

/* Call it at every turn of the loop. What the functions below return changes only here. */
int64_t driver_tick(struct driver *driver);

/* NULL until every card has been looked at once. From then on it is never NULL. What it points to
 * lasts until driver_changes() rises. */
const struct machine *driver_machine(const struct driver *driver);

/* Why there is no driver to talk to, or NULL. If it goes away, every card is lost. */
const char *driver_trouble(const struct driver *driver);

/* Rises whenever the machine or the trouble has changed, readings aside. */
uint64_t driver_changes(const struct driver *driver);

enum mig_work {
    MIG_IDLE, /* The machine shows the outcome of the last order, which succeeded. */
    MIG_BUSY,
    MIG_FAILED,
};

/* One order at a time: not while it is busy. A failed or killed order leaves no half of an
 * instance that a later one would stumble over. An instance that is in use is not destroyed. */
void driver_make_instance(struct driver *driver, const struct gpu *gpu,
                          const struct mig_profile *profile, struct placement placement);
void driver_destroy_instance(struct driver *driver, const struct gpu *gpu,
                             const struct mig_instance *instance);
enum mig_work driver_mig_work(const struct driver *driver, struct err *why_failed);

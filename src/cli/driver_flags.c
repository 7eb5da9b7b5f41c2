#include "cli/driver_flags.h"

#include <stdlib.h>

#include "base/number.h"

#define CALL_TIMEOUT_DEFAULT_MS (10 * SECOND_MS)
#define CALL_TIMEOUT_LEAST_MS SECOND_MS
#define RECOVERY_DEFAULT_MS MINUTE_MS

struct flags driver_flags(struct driver_options *options, struct arena *arena)
{
    *options = (struct driver_options){
        .root = text_or(getenv("NVIDIA_DRIVER_ROOT"), "/"),
        .sysfs = "/sys",
        .ignored_xids = getenv("DP_DISABLE_HEALTHCHECKS"),
        .critical_xids = getenv("DP_ENABLE_HEALTHCHECKS"),
        .call_timeout_ms = CALL_TIMEOUT_DEFAULT_MS,
        .recovery_ms = RECOVERY_DEFAULT_MS,
    };
    const struct flag flags[] = {
        {"nvidia-driver-root", "DIR",
         "Where the driver is installed.\nDefault: $NVIDIA_DRIVER_ROOT, or /.",
         .text = &options->root},
        {"sysfs-root", "DIR", "Default: /sys.", .text = &options->sysfs},
        {"driver-timeout", "DURATION",
         "Close a card when a call about it takes\nlonger. Default: 10s.",
         .duration_ms = &options->call_timeout_ms, .least = CALL_TIMEOUT_LEAST_MS},
        {"recovery-time", "DURATION",
         "Open a card again when it has passed its\nchecks for so long. Default: 1m.",
         .duration_ms = &options->recovery_ms},
    };
    return FLAGS_COPY(arena, flags);
}

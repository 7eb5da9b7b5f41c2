#include "cli/sharing_flags.h"

#include "base/number.h"

#define REPAIR_DEFAULT_MS (5 * MINUTE_MS)

struct flags sharing_flags(struct sched_options *options, const char **conf_path,
                           struct arena *arena)
{
    options->preemption = options->releases = true;
    options->repair_ms = REPAIR_DEFAULT_MS;
    const struct flag flags[] = {
        {"preemption", NULL,
         "Pods outside gangs evict pods of lower priority.\nOn unless --preemption=false.",
         .on = &options->preemption},
        {"scheduler-conf", "FILE",
         "Volcano's configuration. Its actions preempt and\nreclaim let gangs and queues evict.",
         .text = conf_path, .may_be_empty = true},
        {"default-queue", "NAME", "For work that names none. Default: default.",
         .text = &options->default_queue},
        {"topology-label", "KEY",
         "A node label whose values are network domains.\nRepeat it for tiers 1, 2, ..., nearest "
         "first.",
         .list = &options->tier_labels},
    };
    return FLAGS_COPY(arena, flags);
}

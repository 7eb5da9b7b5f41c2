/* How gangs and queues are treated. All zero is what applies with no configuration. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sharing_rules {
    bool preempt;             /* A gang evicts lesser pods of its own queue. */
    bool reclaim;             /* A queue within its share evicts from those beyond theirs. */
    bool only_deserved;       /* A weight orders queues, but gives no right to reclaim. */
    bool oldest_first;        /* Among running gangs, instead of the smallest. */
    bool admits_all;          /* Whatever a group's minimum of resources. */
    int64_t overcommit_milli; /* How far that may exceed the cluster; 0 for the usual. */
};

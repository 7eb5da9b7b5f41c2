/* The real gangs, in an order fit to show. */
#pragma once

#include "model/gang.h"

struct listed_gang {
    const struct gang *gang;
    const char *ns, *name; /* Of its group or workload. */
};

/* By those names, in the arena, and followed by one with no gang. */
struct listed_gang *gang_list(const struct gangs *gangs, struct arena *arena);

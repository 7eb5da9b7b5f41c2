/* The half of `allot simulate` that replays a trace. */
#pragma once

#include "cli/flags.h"
#include "dialect/dialect.h"

#define NO_SEED (-1)

struct trace_settings {
    const char *nodes_path, *pods_path, *plot_path;
    struct strings policies; /* Each is a comma list. */
    bool timed;
    int64_t seed, demand_percent; /* The latter is 0 if it is not given. */
};

/* Also sets the defaults. */
struct flags trace_flags(struct trace_settings *settings, struct arena *arena);

/* Whether any of those flags was given. */
bool trace_is_wanted(const struct trace_settings *settings);

enum exit_status simulate_trace(const struct trace_settings *settings,
                                const struct dialect *dialect, bool as_json, struct arena *arena);

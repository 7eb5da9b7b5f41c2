/* The flags that say how objects are read, which every command that reads them takes. */
#pragma once

#include "cli/flags.h"
#include "dialect/dialect.h"

#define RENAMINGS_MAX 24

/* All zero gives the built-in vendors and policies. */
struct dialect_settings {
    const char *config_file, *node_policy, *card_policy, *node_labels;
    struct strings served_nodes;        /* Comma lists. */
    const char *renamed[RENAMINGS_MAX]; /* By HAMi's flags for single keys of the config. */
};

/* The tables live in the arena. The second has those that only HAMi's users need. */
struct flags dialect_flags(struct dialect_settings *settings, struct arena *arena);
struct flags dialect_peer_flags(struct dialect_settings *settings, struct arena *arena);

/* Lists in `moot_keys` the config's keys that do nothing. Prints any complaint. Free
 * it either way. */
enum exit_status dialect_from_settings(struct dialect *dialect, const char *command,
                                       const struct dialect_settings *settings,
                                       struct buf *moot_keys);

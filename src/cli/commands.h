/* The subcommands. Each takes the arguments after its name, and an arena that outlives it. */
#pragma once

#include "cli/flags.h"

enum exit_status scheduler_command(struct strings arguments, struct arena *arena);
enum exit_status simulate_command(struct strings arguments, struct arena *arena);

/* `allot scheduler`, with the defaults of gpushare's extender. */
enum exit_status gpushare_command(struct strings arguments, struct arena *arena);
enum exit_status volcano_command(struct strings arguments, struct arena *arena);

enum exit_status controller_command(struct strings arguments, struct arena *arena);
enum exit_status volcano_controller_command(struct strings arguments, struct arena *arena);

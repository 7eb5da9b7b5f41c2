/* The subcommands. Each takes the arguments after its name, and an arena that outlives it. */
#pragma once

#include "cli/flags.h"

enum exit_status scheduler_command(struct strings arguments, struct arena *arena);
enum exit_status simulate_command(struct strings arguments, struct arena *arena);

/* The flags and variables that say where NVIDIA's driver is, and how to judge its cards. */
#pragma once

#include "cli/flags.h"
#include "node/driver.h"

/* The table lives in the arena. It also fills in the defaults, and reads the environment. */
struct flags driver_flags(struct driver_options *options, struct arena *arena);

/* The flags about preemption, gangs and queues, which every command that schedules takes. */
#pragma once

#include "cli/flags.h"
#include "sched/sched.h"

/* The table lives in the arena. It also puts the defaults into `options`. */
struct flags sharing_flags(struct sched_options *options, const char **conf_path,
                           struct arena *arena);

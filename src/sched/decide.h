/* One try at one line: bind its first pod or its gang, hold room for them, or block the line. */
#pragma once

#include "sched/sched.h"

void decide(struct sched *sched, struct line *line, int64_t now_ms, struct intent *intent);

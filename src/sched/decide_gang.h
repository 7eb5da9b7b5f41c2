/* As decide(), for pods that go together or must keep near their gang. */
#pragma once

#include "sched/sched.h"

void decide_gang(struct sched *sched, struct line *line, int64_t now_ms, struct intent *intent);

/* Holds each of the ways in which placing saves work against the plain way. */
#pragma once

#include "base/err.h"
#include "sched/sched.h"

bool shortcuts_agree(struct sched *sched, struct err *err);

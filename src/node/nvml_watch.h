/* The helper's lasting job. Each card has a thread, so one that hangs silences only itself. */
#pragma once

#include "base/value.h"

_Noreturn void nvml_watch(const struct value *job);

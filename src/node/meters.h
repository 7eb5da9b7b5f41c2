/* Reads what the limiters report, and tells each who else wants its cards. */
#pragma once

#include "node/tenants.h"

/* All zero is ready for use. */
struct meters {
    int64_t due_ms;
    uint64_t read_ns; /* On the limiters' clock. */
};

int64_t meters_tick(struct meters *meters, const struct tenants *tenants);

int64_t meter_bytes(const struct meter *meter, enum limiter_memory_kind kind);
int64_t meter_used_bytes(const struct meter *meter);

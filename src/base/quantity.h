/* Kubernetes quantities: 250m, 1.5, 16Gi, 1k, 12e3. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

#define MILLI INT64_C(1000)
#define MIB (INT64_C(1) << 20)
#define GIB_IN_MIB 1024

enum quantity_unit {
    IN_UNITS = 0,
    IN_MILLI = 3,
};

struct quantity {
    int64_t amount; /* Rounded away from zero, and capped at INT64_MAX, as Kubernetes does. */
    bool rounded;
};

bool quantity_parse(const char *text, enum quantity_unit unit, struct quantity *out);

/* Both append the shortest exact spelling of an amount that is not negative. */
void quantity_format_milli(struct buf *out, int64_t milli); /* 2, 1500m */
void quantity_format_bytes(struct buf *out, int64_t bytes); /* 16Gi, 500M, 123 */

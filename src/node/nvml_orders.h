/* Making and destroying MIG instances. A helper carries out one order and ends. */
#pragma once

#include "base/value.h"

/* Reports the card as the order has left it, and then how the order went. */
void nvml_carry_out(const struct value *order);

/* Time zones, from this machine's database. Only one thread may use them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call before any other thread starts. */
void zone_init(void);

bool zone_exists(const char *name);                        /* As Europe/Berlin. */
int64_t zone_offset_ms(const char *name, int64_t unix_ms); /* It must exist. */

/* Chooses the launches to time. While a share binds, that is all of them. Otherwise a few at random
 * are enough for the metrics, and the rest pay for one multiplication. */
#pragma once

#include <stdbool.h>

/* How many launches this one stands for; 0 if it is not to be timed. */
unsigned sampling_draw(void);

/* The watcher calls this on every round. */
void sampling_adjust(bool needs_every_launch);

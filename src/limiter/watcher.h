/* The limiter's one thread. It does what must happen while the program calls nothing: hears of the
 * neighbours, counts launches that have ended, and takes back memory that is no longer held. */
#pragma once

void watcher_start(void);

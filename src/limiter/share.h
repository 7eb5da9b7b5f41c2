/* The container's share of each card's time: whether it binds just now, and what has been used. */
#pragma once

#include <stdbool.h>

#include "limiter/pace.h"

/* Reads what the agent says of the neighbours. */
void share_hear_neighbours(void);
void share_forget_neighbours(void); /* As if there were no agent. */

bool share_is_capped(int card);
bool share_is_outranked(int card);

/* Lets the neighbours know that the container wants the card. Returns when it may next launch. */
int64_t share_want(int card, int64_t now_ns);

/* Books a launch that has run, and that stands for `weight` launches. */
void share_count(int card, struct interval busy, unsigned weight, int64_t now_ns);

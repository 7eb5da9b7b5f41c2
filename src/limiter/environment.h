/* HAMi's variables, which set the limits where there is no agent. */
#pragma once

#include "limiter/settings.h"

/* False, after saying why, if a value makes no sense. */
bool environment_read(struct settings *settings);

/* The index of the card that CUDA_VISIBLE_DEVICES gives this ordinal. */
unsigned environment_card_index(int ordinal);

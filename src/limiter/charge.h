/* Memory that is counted against a card's limit. */
#pragma once

#include <stdbool.h>

#include "limiter/cuda_types.h"
#include "limiter/layout.h"

struct charge {
    int card;
    enum limiter_memory_kind kind;
    uint64_t bytes;
};

/* Checks and charges in one step. False, with nothing changed, if it grows and does not fit. */
bool charge_resize(struct charge *charge, uint64_t bytes);

/* For memory that is in use already, whether it fits or not. */
void charge_force(struct charge *charge, uint64_t bytes);

void charge_refund(struct charge *charge);

/* Tells the user that this many more bytes do not fit, and returns the error for the program. */
CUresult charge_refuse(int card, uint64_t bytes);

/* What the whole container uses. */
uint64_t charge_total(int card);
uint64_t charge_sum(const struct limiter_card_usage *usage);

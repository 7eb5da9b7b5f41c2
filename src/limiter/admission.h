/* The steps around an allocation: charge first, so that the card never holds more than the limit;
 * ask the driver; then remember what it gave, or refund. */
#pragma once

#include "limiter/holdings.h"

/* Grows the charge, at the cost of this process's idle pools if need be. Or says why not. */
bool admit(struct charge *charge, uint64_t bytes);

/* An allocation in the current context. It is of kind HOLDING_NONE if that is not limited. */
struct holding admission_new(enum holding_kind kind, enum limiter_memory_kind memory_kind);

/* Charges for this many bytes as the driver rounds them. False if they do not fit. */
bool admission_grow(struct holding *holding, uint64_t bytes);

/* Returns the driver's result. */
CUresult admission_finish(struct holding *holding, CUresult result, uint64_t key);

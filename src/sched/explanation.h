/* Why a pod waits, in words for its owner. */
#pragma once

#include "base/buf.h"
#include "model/shape.h"

/* All zero is empty. */
struct explanation {
    enum wait_reason reason;
    struct buf message;
    uint64_t gist; /* Equal when two messages differ at most in their nearest-miss figures. */
};

/* The reason as a condition's: Unschedulable, QuotaExceeded, ... */
const char *wait_reason_name(enum wait_reason reason);

/* Appends words that belong to the gist. */
void explanation_add(struct explanation *explanation, const char *format, ...) PRINTF_LIKE(2);

/* Fills in `why` unless it is NULL. Returns false, so that a test can fail in one statement. */
bool explanation_refuse(struct explanation *why, enum wait_reason reason, const char *format, ...)
    PRINTF_LIKE(3);

/* Appends figures that do not, in brackets, unless `figures` is empty. */
void explanation_add_figures(struct explanation *explanation, const char *figures);

/* For a message that is written down whenever it differs. */
void explanation_drop_figures(struct explanation *explanation);

struct explanation explanation_copy(const struct explanation *explanation);

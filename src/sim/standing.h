/* How a rehearsal's lead stands: the scheduler's verdict on it, and the figures behind that. */
#pragma once

#include "sim/rehearsal.h"
#include "view/answer.h"

/* Fills in the outlook, the message and the facts. Returns the reason, if it waits. */
enum wait_reason standing_describe(struct rehearsal *rehearsal, struct answer *answer);

/* What one of the subject's pods asks for, in words in the rehearsal's arena. */
const char *standing_request(const struct rehearsal *rehearsal, const struct pod *pod);

/* Sends a reserved pod's Binding, and deals with the answer. */
#pragma once

#include "daemon/actions.h"

void binds_send(struct actions *actions, const struct pod *pod);

/* An error proves nothing, so the reservation stays until the new version that this asks for. */
void binds_fail(struct actions *actions, const struct pod *pod, bool conflict, const char *reason);

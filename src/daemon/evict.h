/* Evicts a pod as kube-scheduler does: marks it as a disruption target, then deletes it. */
#pragma once

#include "daemon/actions.h"

/* Both writes are retried for as long as the core still wants the room. */
void evict(struct actions *actions, const struct pod *victim);

/* Reads a pod's affinity and anti-affinity to other pods, and its spread constraints. */
#pragma once

#include "dialect/decoder.h"
#include "model/pod.h"

#define REQUIRED_RULES "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED_RULES "preferredDuringSchedulingIgnoredDuringExecution"

/* `pod` supplies the namespace and labels that the rules refer to. */
void read_peer_rules(struct decoder *decoder, const struct value *spec, const struct pod *pod,
                     struct shape *shape);

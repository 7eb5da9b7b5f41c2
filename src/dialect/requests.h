/* What a pod takes of its node's resources, by Kubernetes' formula. */
#pragma once

#include "dialect/containers.h"

/* Includes one of "pods". Leaves out zeros, and the resources that only describe a slice. */
struct resources read_pod_requests(struct decoder *decoder, struct containers containers,
                                   const struct value *spec, const struct value *status);

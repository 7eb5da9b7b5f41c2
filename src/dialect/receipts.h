/* What the peers' plugins note on a pod once they are done with it. One of them that comes back
 * would take a pod without such a note for the next to serve. */
#pragma once

#include "base/json.h"
#include "model/pod.h"

/* NULL for a pod that has no record. */
json_t *receipt_annotations(const struct pod *pod, bool is_served);

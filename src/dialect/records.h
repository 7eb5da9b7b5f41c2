/* A pod's record of its cards, in the dialect that it asked in. */
#pragma once

#include "base/json.h"
#include "dialect/decoder.h"
#include "model/node.h"

/* HAMi's monitor finds a node's pods by this label. It is an annotation as well. */
#define NODE_LABEL "hami.io/vgpu-node"
#define PHASE_ANNOTATION "hami.io/bind-phase"
#define PHASE_SUCCESS "success"
#define PHASE_FAILED "failed"

/* The pod has its shape and node already. */
void read_record(struct decoder *decoder, const struct value *annotations, struct pod *pod);

/* For the Binding of a reserved pod; NULL if it needs none. */
json_t *record_annotations(const struct pod *pod, int64_t unix_ns);

/* Whether the booked pod should get NODE_LABEL, and has not. */
bool record_lacks_label(const struct pod *pod);

/* The objects that a ClusterPolicy or an NVIDIADriver asks for. */
#pragma once

#include "operator/gpu_node.h"

/* Its texts live in the round's arena. */
struct operands {
    json_t *objects;     /* As they are to be applied, in order. */
    json_t *held;        /* By name, the operands that have a fault. What exists of them stays. */
    const char *fault;   /* The first, or NULL. */
    const char *unknown; /* A node of an unknown system, which gets no driver; or NULL. */
    const char *ignored; /* A list of the fields that have no effect, or the empty text. */
    json_t *namespace_labels; /* Or NULL. */
};

/* `claim` is NULL for those of the policy itself. */
struct operands operands_of(struct round *round, const struct gpu_policy *policy,
                            const struct driver_claim *claim, struct gpu_nodes nodes);
void operands_free(struct operands *operands);

/* Of one of those objects. */
enum api_kind operand_kind(const json_t *object);
const struct cached *operand_live(struct round *round, const json_t *object); /* Or NULL. */

/* Reads what makes a gang: Volcano's and scheduler-plugins' PodGroups, and workloads. */
#pragma once

#include "dialect/decoder.h"
#include "model/gang_spec.h"

/* On a PodGroup, from the controller of its Job to the scheduler. */
#define SUCCEEDED_GONE_ANNOTATION "allot.dev/succeeded-gone"

struct object *pod_group_decode(struct decoder *decoder, const struct value *root);
struct object *coscheduling_group_decode(struct decoder *decoder, const struct value *root);

/* The `rules_digest` of a workload that asks for no gang and no queue is 0. */
struct object *replica_set_decode(struct decoder *decoder, const struct value *root);
struct object *stateful_set_decode(struct decoder *decoder, const struct value *root);
struct object *batch_job_decode(struct decoder *decoder, const struct value *root);

/*
 * A trace's rows as Kubernetes objects. They pass through the same decoder as a cluster's, so the
 * scheduler cannot tell them apart. Each card has 1,000 MiB, one for each thousandth of it.
 */
#pragma once

#include "dialect/dialect.h"
#include "model/pod.h"
#include "sim/trace.h"

/* The caller owns both results. */
struct object *trace_node_object(const struct dialect *dialect, const struct trace_node *node);

/* The pod's UID is `number` in decimal. */
struct pod *trace_pod_object(const struct dialect *dialect, const struct trace_pod *pod,
                             size_t number);
size_t trace_pod_number(const struct pod *pod);

struct trace_uid {
    char text[sizeof "18446744073709551615"];
};

struct trace_uid trace_uid(size_t number);

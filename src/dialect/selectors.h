/* Reads Kubernetes' labels, selectors, taints and tolerations. */
#pragma once

#include "dialect/decoder.h"
#include "model/labels.h"
#include "model/taint.h"

struct labels read_labels(struct decoder *decoder, const struct value *parent, const char *key);

/* A map of labels that must all be equal, such as a pod's nodeSelector. */
struct selector read_required_labels(struct decoder *decoder, const struct value *parent,
                                     const char *key);

/* matchLabels and matchExpressions. NULL if the field is absent. */
struct selector *read_label_selector(struct decoder *decoder, const struct value *parent,
                                     const char *key);

/* The `weight` of a preference, from 0 to 100. */
int64_t read_weight(struct decoder *decoder, const struct value *preference);
struct node_preferences read_node_preferences(struct decoder *decoder, const struct value *parent,
                                              const char *key);

/* NULL if the field is absent. */
const struct node_selector *read_node_selector(struct decoder *decoder, const struct value *parent,
                                               const char *key);

/* Leaves room in the array for `spare` more. */
struct taints read_taints(struct decoder *decoder, const struct value *spec, size_t spare);
struct tolerations read_tolerations(struct decoder *decoder, const struct value *spec);

/* Small kinds that bear on where pods go and which may be evicted. */
#pragma once

#include "model/family.h"
#include "model/labels.h"
#include "model/object.h"

/* The API server gives every namespace this label. */
#define NAMESPACE_NAME_LABEL "kubernetes.io/metadata.name"

struct namespace_spec {
    struct object object;
    struct labels labels;
};

/* A PodDisruptionBudget. Its group is its namespace. */
struct budget {
    struct object object;
    const struct selector *labels; /* NULL matches no pod. */
    int64_t disruptions_allowed;
    struct strings disrupted; /* Pods that its count already allows for, by name. */
};

struct priority_class {
    struct object object;
    int64_t value;
    bool may_preempt, is_default;
};

/* An operator's list of a node's cards that take no new pods. Its group is that node, if any. */
struct card_ban {
    struct object object;
    const struct family *family;
    struct strings ids;
};

/* What the operator needs to know of a node. */
#pragma once

#include "dialect/decoder.h"
#include "model/labels.h"

#define UPGRADE_STATE_LABEL "nvidia.com/gpu-driver-upgrade-state"
#define TURN_ANNOTATION "allot.dev/upgrade-turn"
#define NFD_ANNOTATION "nfd.node.kubernetes.io/feature-labels"
#define CORDON_REQUIRED "cordon-required"

/* The two indexes of nodes. */
#define NODES_ENTERING "entering"
#define NODES_OTHER "other"

struct node_facts {
    struct labels labels;
    struct labels annotations; /* Only those of upgrades. */
    const char *runtime;       /* Such as "containerd://1.7.2", or the empty text. */
    bool ready, cordoned;
    bool has_nfd; /* Node Feature Discovery has been here. */
};

struct node_facts *node_facts_decode(struct decoder *decoder, const struct value *root);

/* Whether it has been given its turn to upgrade, and is yet to be cordoned. */
bool node_is_entering(const struct value *metadata);

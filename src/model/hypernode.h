/* A set of nodes that are near each other on the network. Lower tiers are nearer. */
#pragma once

#include "base/pattern.h"
#include "model/labels.h"
#include "model/object.h"

/* Exactly one of the three selectors is set. */
struct hypernode_member {
    bool is_hypernode;
    const char *name;
    const struct pattern *pattern;
    const struct selector *labels;
};

struct hypernode {
    struct object object;
    struct labels labels;
    int64_t tier;
    const char *tier_name; /* Or NULL. */
    struct hypernode_member *members;
    size_t member_count;
};

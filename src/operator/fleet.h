/* What the nodes, taken together, ask of the operands. */
#pragma once

#include "operator/gpu_node.h"

/* A new mapping for the templates' `cluster`. */
json_t *fleet_facts(struct round *round, struct gpu_nodes nodes);

struct pool_query {
    enum workload workload;
    const struct driver_claim *claim; /* NULL for the ClusterPolicy's own driver. */
    bool by_kernel;
};

/* A new mapping with a value for the templates' `pool` for each system among those nodes. A node
 * whose labels do not say is put into `*unknown`. */
json_t *fleet_pools(struct gpu_nodes nodes, struct pool_query query, const char **unknown);

bool fleet_has_gpus(struct gpu_nodes nodes);
bool fleet_has_features(struct gpu_nodes nodes);

/* The name of a node with no feature labels, or NULL. */
const char *fleet_first_silent(struct gpu_nodes nodes);

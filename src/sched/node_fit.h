/* The hard rules that depend on nothing but a pod's shape and one node. */
#pragma once

#include "model/quota.h"
#include "sched/card_search.h"

#define NO_QUOTA ((struct share){UNLIMITED, UNLIMITED, UNLIMITED})

/* The node must exist. Without a listed inventory, `choice` is left with no cards. */
bool node_fits(const struct shape *shape, const struct node *node, struct share quota,
               struct effort *effort, struct card_choice *choice, struct miss *miss);

/* The same with no quota, for a caller that wants only the answer. Accepts a missing node. */
bool node_could_fit(const struct shape *shape, const struct node *node, struct effort *effort);

/* Whether the pod accepts the node's labels and hardware, and would have room if it were alone.
 * It reads nothing in which nodes that are alike can differ. */
bool node_suits(const struct shape *shape, const struct node_spec *spec);

/* Its two halves. The first goes by the node's labels and name. */
bool node_is_selected(const struct shape *shape, const struct node_spec *spec);
bool node_hardware_suits(const struct shape *shape, const struct node_spec *spec);

/* Whether the pod accepts the node's labels, its taints and the type of some card. */
bool node_is_to_taste(const struct shape *shape, const struct node_spec *spec);

/* False only if the pod cannot fit until the Node itself changes. Accepts a missing node. */
bool node_could_ever_fit(const struct shape *shape, const struct node *node);

/* The node could not hold more such pods than this, even if it were empty. Likewise. */
int64_t node_most_pods(const struct shape *shape, const struct node *node);

/* The part of node_fits() that kube-scheduler leaves to an extender. */
bool node_fits_devices(const struct shape *shape, const struct node *node, struct share quota,
                       struct effort *effort, struct card_choice *choice, struct miss *miss);

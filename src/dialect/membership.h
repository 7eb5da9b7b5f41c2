/* Reads how pods join gangs and queues without a spec of their own: by Volcano's annotations. */
#pragma once

#include "dialect/decoder.h"
#include "model/pod.h"

#define GROUP_ANNOTATION "scheduling.k8s.io/group-name"
#define MINIMUM_ANNOTATION "scheduling.volcano.sh/group-min-member"

/* The workload that controls a pod. */
struct owner {
    enum kind kind; /* KIND_COUNT if it is of no kind that can make a gang. */
    const char *name, *uid;
};

#define NO_OWNER ((struct owner){.kind = KIND_COUNT})

/* The controller's entry among the ownerReferences, or NULL. */
const struct value *controller_reference(const struct value *metadata);
struct owner owner_referred_to(const struct value *reference); /* Borrows from it. */

/* Sets the pod's membership and role. It has its namespace and labels already. */
void read_membership(struct decoder *decoder, const struct value *metadata, struct owner owner,
                     struct pod *pod);

/* What annotations say of a workload's gang, be they its own or its pods'. */
struct membership read_gang_wishes(struct decoder *decoder, const struct value *annotations);

/* What the pods of one gang have in common within their namespace; NULL for a pod of none. A
 * workload counts only if its pods say that they must start together. */
const char *read_gang_name(struct decoder *decoder, const struct value *metadata);

/* Whether its owner has marked the pod or group as not preemptable. */
bool read_shielded(struct decoder *decoder, const struct value *metadata);

/* `keys` names the mode, the tier and the tier's name. If none is there, nothing is asked. */
struct closeness_keys {
    const char *mode, *tier, *tier_name;
};
struct closeness read_closeness(struct decoder *decoder, const struct value *parent,
                                struct closeness_keys keys);

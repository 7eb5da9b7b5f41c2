/* The kubelet's own account of its pods, and of which containers have been given devices. */
#pragma once

#include <kubelet.pb-c.h>

#include "base/document.h"
#include "net/grpc.h"

/* Set the first group and zero the rest. The paths must outlive it. */
struct roll {
    struct loop *loop;
    const char *socket, *checkpoint_path;

    Kubelet__Pods *pods;            /* NULL until the first answer. */
    const struct value *checkpoint; /* Read just after them; NULL if it cannot be. */
    uint64_t wanted, taken;         /* Serial numbers: of the last request, and of the last met. */
    int64_t failing_since_ms;       /* Or 0. */
    struct err failure;

    struct grpc_call *call;
    uint64_t asked;
    int64_t due_ms; /* For the next call, or for the answer to this one. */
    int failures;
    struct document document;
};

/* Once `taken` reaches the result, the roll is from after this moment. */
uint64_t roll_refresh(struct roll *roll);
int64_t roll_tick(struct roll *roll);
void roll_free(struct roll *roll);

/* NULL for a container that the kubelet does not list, as it does no init container. */
const Kubelet__Container *roll_container(const Kubelet__Pod *pod, const char *name);

/* How many ids of the resource it has; with `among`, only those. */
size_t roll_count_ids(const Kubelet__Container *container, const char *resource,
                      const Kubelet__Choice *among);

bool roll_has_checkpointed(const struct roll *roll, const char *uid, const char *container,
                           const char *resource);

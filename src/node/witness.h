/*
 * Asks the API server whether a pod is still the one that the watch has shown.
 *
 * The kubelet names pods without their UIDs, and a pod may have been replaced by a namesake that a
 * lagging watch has yet to deliver.
 */
#pragma once

#include "kube/api.h"
#include "node/tenants.h"

enum testimony {
    TESTIMONY_AWAITED,
    TESTIMONY_CURRENT,
    TESTIMONY_OUTDATED, /* It is gone, or another. */
    TESTIMONY_NONE,     /* The API server did not say. */
};

/* Set the first field and zero the rest. */
struct witness {
    struct platform *platform;
    char *uid;
    struct http_call *call;
    enum testimony testimony;
};

/* Asks once for each pod, until it is told to forget. */
enum testimony witness_hear(struct witness *witness, const struct tenant *tenant);
void witness_forget(struct witness *witness);

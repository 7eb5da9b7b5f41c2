/* The scheduler as it runs in the cluster, found by the labels that the chart gives its pods. */
#pragma once

#include "base/vec.h"
#include "cli/flags.h"
#include "kube/client.h"

/* All zero is none. Its strings live in the arena. */
struct installation {
    json_t *pod; /* Owned. The replica that speaks for all, or NULL. */
    const char *ns, *name, *account;
    struct strings arguments; /* After `allot scheduler`. */
    json_t *container;        /* Of `pod`. */
    size_t running;           /* Replicas in that namespace. */
    const char *other_ns;     /* One whose pod has as good a claim, or NULL. */
    VEC(int) copies;          /* Descriptors. */
};

/* Looks in `ns`, or with NULL everywhere. Fails only if the API server cannot be used at all;
 * without the right to look, it finds none. */
bool installation_find(struct installation *installation, struct client *client, const char *ns,
                       struct arena *arena, struct err *err);
void installation_free(struct installation *installation);

/* Each value that the scheduler has for a flag of this name. */
struct strings installation_flag(const struct installation *installation, const struct flag *flag,
                                 struct arena *arena);
bool installation_has_switch(const struct installation *installation, const char *name);

/* Copies a file that the pod mounts from a ConfigMap, and returns the copy's path, or NULL. It
 * lasts until the installation is freed. */
const char *installation_copy_file(struct installation *installation, struct client *client,
                                   const char *path, struct arena *arena, struct err *err);

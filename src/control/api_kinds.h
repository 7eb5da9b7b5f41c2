/* The kinds of object that controllers read or write, and what is kept of those that they read. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "base/value.h"

enum api_kind {
    API_JOB,
    API_CRON_JOB,
    API_JOB_FLOW,
    API_JOB_TEMPLATE,
    API_COMMAND,
    API_QUEUE,
    API_POD_GROUP,
    API_HYPERNODE,
    API_POD,
    API_CLAIM,
    API_PRIORITY_CLASS,
    API_SERVICE,
    API_CONFIG_MAP,
    API_SECRET,
    API_NETWORK_POLICY,
    API_CLUSTER_POLICY,
    API_NVIDIA_DRIVER,
    API_NODE,
    API_RESIDENT, /* A pod, seen as what runs on a node. */
    API_NAMESPACE,
    API_DAEMON_SET,
    API_REVISION,
    API_SERVICE_ACCOUNT,
    API_ROLE,
    API_ROLE_BINDING,
    API_CLUSTER_ROLE,
    API_CLUSTER_ROLE_BINDING,
    API_RUNTIME_CLASS,
    API_SERVICE_MONITOR,
    API_KIND_COUNT,
};

struct api_kind_info {
    const char *name, *api_version, *resource;
    bool is_global; /* It has no namespace. */

    const char *label_selector; /* Of the only ones that matter, or NULL. */
    const char *kept;           /* A comma list of fields, one or two levels deep. */

    /* What else an object is found by, besides its name and its owner. It and its result may be
     * NULL. */
    const char *(*index)(const struct value *root, struct arena *arena);

    const char *field_selector; /* Like the one of labels. */
};

#define INDEX_ALL "all" /* Of the kinds that are looked up as a whole. */

extern const struct api_kind_info api_kinds[API_KIND_COUNT];

/* API_KIND_COUNT if there is none. `api_version` may be NULL. */
enum api_kind api_kind_named(const char *api_version, const char *name);

/* Whether the kind's selectors let it through. */
bool api_is_watched(enum api_kind kind, const struct value *object);

/* "namespace/name", or the bare name of a global kind. */
const char *api_key(enum api_kind kind, const char *ns, const char *name, struct arena *arena);

/* A Command's index: the kind and key of what it is aimed at. */
const char *command_target(enum api_kind kind, const char *ns, const char *name,
                           struct arena *arena);

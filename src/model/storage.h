/* Volumes, the claims on them, and what CSI drivers say of nodes. */
#pragma once

#include "model/labels.h"
#include "model/object.h"

enum access_mode {
    ACCESS_ONE_NODE = 1 << 0,
    ACCESS_READ_MANY = 1 << 1,
    ACCESS_WRITE_MANY = 1 << 2,
    ACCESS_ONE_POD = 1 << 3,
};

/* What a claim asks for, or a volume offers. */
struct storage_terms {
    const char *class_name; /* Empty for none. */
    const char *attributes_class;
    int64_t bytes;
    unsigned access_modes;
    bool is_block;
};

/* A volume as its driver knows it, for counting attachments. */
struct attachable {
    const char *driver; /* NULL if it is never counted. */
    const char *handle;
    const char *plugin; /* If set, it counts only on nodes that gave this plugin to the driver. */
};

/*
 * A promise is a choice that we have sent and not yet seen come back. Its write names this
 * version of the object, so it ends with the version, as a pod's reservation does.
 */
struct claim {
    struct object object;
    struct storage_terms terms;
    const struct selector *volume_labels; /* Or NULL. */
    const char *volume_name;              /* Or NULL. */
    const char *controller_uid;           /* Or NULL. */
    bool bound, lost, terminating;
    bool wants_default_class;  /* True only of a manifest. */
    const char *selected_node; /* Where to provision it, or NULL. */
    const char *promised_node;
};

struct claim_ref {
    const char *key; /* NULL for no claim. */
    const char *uid; /* Empty for any claim of that name. */
};

/* Its group is its class. */
struct volume {
    struct object object;
    struct storage_terms terms;
    struct labels labels;
    const struct node_selector *node_affinity; /* Or NULL. */
    struct selector zones;                     /* What its zone and region labels require. */
    struct attachable attachable;
    bool available, terminating;
    struct claim_ref claim, promised_claim;
};

struct storage_class {
    struct object object;
    const char *provisioner;              /* NULL if it makes no volumes. */
    struct attachable attachable;         /* Of the volumes that it makes; with no handle. */
    const struct node_selector *topology; /* Where it can make them, or NULL for anywhere. */
    bool waits_for_pod, is_default;
};

struct attach_limit {
    const char *driver;
    int64_t volumes;
};

/* Named as its node is. */
struct csi_node {
    struct object object;
    struct attach_limit *limits;
    size_t limit_count;
    struct strings migrated_plugins;
};

struct csi_driver {
    struct object object;
    bool reports_capacity;
};

/* Its group is its class. */
struct storage_capacity {
    struct object object;
    const struct selector *nodes; /* NULL matches none. */
    int64_t largest_bytes;        /* -1 if unknown. */
};

/* Its group is its node. */
struct attachment {
    struct object object;
    const char *driver, *volume_name;
};

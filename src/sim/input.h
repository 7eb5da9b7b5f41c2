/*
 * What a simulation starts from: the objects of some manifests and dumps, as they would stand
 * once the API server and the workload controllers had seen them.
 */
#pragma once

#include "base/map.h"
#include "base/value.h"
#include "base/vec.h"
#include "dialect/dialect.h"
#include "model/pod.h"
#include "model/policy.h"
#include "model/storage.h"

#define INPUT_PODS_MAX 2000000

struct input_pod {
    struct pod *pod;            /* Owned. NULL if it is left out after all. */
    const char *priority_class; /* To look up; NULL if its spec gives a number, empty if neither. */
    const char *owner;          /* "Kind/namespace/name" of its workload, or NULL. */
    bool from_template;
    bool is_implied; /* By a Volcano Job, unless there is a pod of its name. */
};

/* `file` is for messages. Both last for the call. */
typedef void document_sink(void *context, const char *file, const struct value *root);

/* Set the first field and zero the rest. */
struct input {
    const struct dialect *dialect;
    document_sink *divert; /* If set, it gets what is loaded in place of the input. */
    void *divert_context;
    struct arena arena;
    VEC(struct object *) objects; /* Owned. All but the pods. */
    VEC(struct object *) implied; /* Owned. Claims and groups that a controller would make. */
    VEC(struct input_pod) pods;
    struct map pod_places; /* Key to its index in `pods`. */
    struct map shapes;     /* So that a million pods do not each keep their own. */
    struct map glossaries; /* Likewise. */
    struct map priorities; /* Name to priority_class. The default class has the empty name. */
    struct map noted;      /* What has been said once. */

    /* For standard error. An error is something that the API server would refuse too. */
    VEC(const char *) errors, warnings;
};

/* Both take over the object. A pod that was given before is replaced, as kubectl apply would. */
void input_add_object(struct input *input, struct object *object);
void input_add_pod(struct input *input, struct input_pod pod);

void input_add_priority(struct input *input, const char *name, struct priority_class class);

/* Repeats are dropped. */
void input_error(struct input *input, const char *format, ...) PRINTF_LIKE(2);
void input_warn(struct input *input, const char *format, ...) PRINTF_LIKE(2);

/* Call after the last file: fills in priorities and default storage classes, and drops the replicas
 * that exist already. */
void input_resolve(struct input *input);

void input_free(struct input *input);

/*
 * Works out for which container the kubelet is calling, as no call says.
 *
 * The kubelet admits one pod at a time and its containers in order, and lists a pod from just
 * before it does. So the asker is the first container without devices, of the one listed pod that
 * has such.
 *
 * The roll has names and no UIDs, and the tenants may lag. So a name that is no tenant's may be the
 * asker's, and a pod whose status does not agree is taken only if nothing else can be meant.
 */
#pragma once

#include "node/roll.h"
#include "node/tenants.h"

struct question {
    const char *resource;
    int64_t count;
    const Kubelet__Choice *choice; /* NULL if the kubelet has not chosen ids yet. */
    const struct ask *after;       /* The asker of the request before, in one call; or NULL. */
    bool is_relisted;              /* The tenants are from a list that began after the call. */
};

enum finding {
    ASKER_FOUND,
    ASKER_NOT_FOUND,
    ASKER_IN_DOUBT,
};

struct asker {
    struct tenant *tenant;
    struct ask *ask;
    bool is_expected; /* Its status agrees that it needs devices now. */
};

/* `err` says what stands in the way. */
enum finding asker_find(const struct tenants *tenants, const struct roll *roll,
                        const struct question *question, struct asker *asker, struct err *err);

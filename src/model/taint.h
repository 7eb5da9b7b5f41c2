/* Taints and tolerations. Absent strings are empty, never NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Kubernetes' own taints, which messages put into plain words. */
#define TAINT_CORDONED "node.kubernetes.io/unschedulable"
#define TAINT_NOT_READY "node.kubernetes.io/not-ready"
#define TAINT_UNREACHABLE "node.kubernetes.io/unreachable"

enum effect {
    EFFECT_ANY, /* Only in a toleration. */
    EFFECT_NO_SCHEDULE,
    EFFECT_PREFER_NO_SCHEDULE,
    EFFECT_NO_EXECUTE,
    EFFECT_COUNT,
};

extern const char *const effect_names[EFFECT_COUNT];

struct taint {
    const char *key, *value;
    enum effect effect;
    bool implied; /* By a cordon or a condition; the node does not carry it yet. */
};

struct taints {
    struct taint *items;
    size_t count;
};

struct toleration {
    const char *key;   /* Empty for any. */
    const char *value; /* NULL for any. */
    enum effect effect;
};

struct tolerations {
    struct toleration *items;
    size_t count;
};

bool taint_is_tolerated(const struct taint *taint, struct tolerations tolerations);

/* The first taint that keeps a pod with these tolerations away, or NULL. */
const struct taint *taints_find_barrier(struct taints taints, struct tolerations tolerations);

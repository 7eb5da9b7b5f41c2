#include "operator/clearing.h"

#include "base/number.h"
#include "operator/driver_pod.h"

#define SPARED_LABEL "nvidia.com/gpu-driver-upgrade-drain.skip"
#define EVICTION_RETRY_MS (5 * SECOND_MS)

static bool can_leave(const struct cached *pod)
{
    return !pod->resident->daemon_set && !pod->resident->is_static;
}

bool is_gpu_user(const struct cached *pod)
{
    return pod->resident->uses_gpus && can_leave(pod);
}

const struct cached *first_gpu_user(struct round *round, const struct gpu_node *node)
{
    const struct cached *const *pod = residents_of(round, node);
    while (*pod && !is_gpu_user(*pod))
        pod++;
    return *pod;
}

/* A driver's pod that has outlived its DaemonSet goes later, like any other driver's. */
static bool is_drained(const struct cached *pod, const struct removal_rules *rules,
                       const struct cached *driver)
{
    struct labels labels = pod->resident->labels;
    return can_leave(pod) && pod != driver && selector_matches(rules->selector, labels) &&
           !text_equal(labels_get(labels, SPARED_LABEL), "true");
}

static const char *objection_to(struct round *round, const struct cached *pod,
                                const struct removal_rules *rules)
{
    if (pod->terminating)
        return NULL;
    if (!pod->owner_uid && !rules->takes_unowned)
        return arena_printf(&round->arena, "pod %s has no controller, and %s.force is off",
                            pod->key, rules->field);
    if (pod->resident->has_empty_dir && !rules->takes_empty_dirs)
        return arena_printf(&round->arena, "pod %s has an emptyDir, and %s.deleteEmptyDir is off",
                            pod->key, rules->field);
    return NULL;
}

static const char *lateness_of(struct round *round, const struct cached *pod,
                               const struct removal_rules *rules)
{
    const char *refusal = round->failure.message;
    return arena_printf(&round->arena,
                        "pod %s is still there after the %jd s of %s.timeoutSeconds%s%s", pod->key,
                        (intmax_t)(rules->timeout_ms / SECOND_MS), rules->field,
                        refusal ? ": " : "", text_or(refusal, ""));
}

struct clearing clear_node(struct round *round, const struct gpu_node *node,
                           enum clearing_scope scope, int64_t since_ms)
{
    const struct removal_rules *rules =
        scope == CLEAR_ALL ? &node->upgrades->drain : &node->upgrades->deletion;
    const struct cached *driver = driver_pod_of(round, node);
    VEC(const struct cached *) pods = {0};
    for (const struct cached *const *pod = residents_of(round, node); *pod; pod++) {
        if (scope == CLEAR_ALL ? is_drained(*pod, rules, driver) : is_gpu_user(*pod))
            VEC_PUSH(&pods, *pod);
    }

    struct clearing clearing = {.is_done = !pods.count};
    int64_t deadline_ms = rules->timeout_ms ? since_ms + rules->timeout_ms : NEVER;
    for (size_t i = 0; i < pods.count && !clearing.failure; i++)
        clearing.failure = objection_to(round, pods.items[i], rules);
    if (pods.count && !clearing.failure && round->unix_ms >= deadline_ms)
        clearing.failure = lateness_of(round, pods.items[0], rules);
    for (size_t i = 0; i < pods.count && !clearing.failure; i++) {
        if (!pods.items[i]->terminating)
            round_evict(round, pods.items[i]);
        round_wake_at(round, min64(deadline_ms, round->unix_ms + EVICTION_RETRY_MS));
    }
    VEC_FREE(&pods);
    return clearing;
}

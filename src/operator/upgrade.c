#include "operator/upgrade.h"

#include "base/number.h"
#include "operator/clearing.h"
#include "operator/driver_pod.h"
#include "operator/succession.h"
#include "operator/upgrade_state.h"

#define ENABLED_ANNOTATION "nvidia.com/gpu-driver-upgrade-enabled"
#define REQUEST_ANNOTATION "nvidia.com/gpu-driver-upgrade-requested"
#define FOUND_CORDONED_ANNOTATION "nvidia.com/gpu-driver-upgrade.node-initial-state.unschedulable"

#define RESTARTS_MAX 10
#define START_MOST_MS (30 * MINUTE_MS) /* The usual startup probe allows 21. */
#define VALIDATION_MOST_MS (10 * MINUTE_MS)
#define GATHERING_MOST_MS MINUTE_MS
#define WATCH_POLL_MS 100

struct upgrade {
    struct round *round;
    struct node_edit *edit;
    const struct gpu_node *node;
    const struct cached *pod; /* The driver's, or NULL. */
    int64_t since_ms;
    bool is_requested;
    bool is_needed; /* That pod is to be replaced. */
};

static void enter(struct upgrade *upgrade, enum upgrade_state state)
{
    upgrade_enter(upgrade->edit, state, upgrade->round->unix_ms);
}

static void fail(struct upgrade *upgrade, const char *reason)
{
    enter(upgrade, UPGRADE_FAILED);
    node_edit_annotation(upgrade->edit, FAILURE_ANNOTATION, reason);
    node_edit_annotation(upgrade->edit, TARGET_ANNOTATION,
                         driver_target(upgrade->round, upgrade->node, upgrade->pod));
    round_notice(upgrade->round, true, "DriverUpgradeFailed", "%s", reason);
}

/* If not, the round comes again by then. A limit of 0 is none. */
static bool has_lasted(struct upgrade *upgrade, int64_t limit_ms)
{
    if (!limit_ms)
        return false;
    if (upgrade->round->unix_ms >= upgrade->since_ms + limit_ms)
        return true;
    round_wake_at(upgrade->round, upgrade->since_ms + limit_ms);
    return false;
}

static bool has_own_cordon(const struct gpu_node *node)
{
    return node->object->node->cordoned && node_annotation(node, OWN_CORDON_ANNOTATION);
}

static void cordon(struct upgrade *upgrade)
{
    bool is_theirs = upgrade->node->object->node->cordoned && !has_own_cordon(upgrade->node);
    node_edit_cordon(upgrade->edit, true);
    node_edit_annotation(upgrade->edit, OWN_CORDON_ANNOTATION, is_theirs ? NULL : "true");
    node_edit_annotation(upgrade->edit, FOUND_CORDONED_ANNOTATION, is_theirs ? "true" : NULL);
}

static void release(struct node_edit *edit)
{
    if (has_own_cordon(edit->node))
        node_edit_cordon(edit, false);
    node_edit_annotation(edit, OWN_CORDON_ANNOTATION, NULL);
    node_edit_annotation(edit, FOUND_CORDONED_ANNOTATION, NULL);
}

static bool driver_is_good(const struct upgrade *upgrade)
{
    const struct cached *pod = upgrade->pod;
    return pod && !upgrade->is_needed && !pod->terminating && pod->resident->ready;
}

static bool is_validated(struct upgrade *upgrade)
{
    return text_equal(node_label(upgrade->node, DEPLOY_LABEL("operator-validator")), "false") ||
           validator_is_ready(upgrade->round, upgrade->node);
}

static bool must_clear(struct upgrade *upgrade)
{
    return upgrade->is_needed &&
           (upgrade->is_requested ||
            !driver_stays_loaded(upgrade->round, upgrade->node, upgrade->pod));
}

static void when_done(struct upgrade *upgrade)
{
    enter(upgrade, upgrade->is_needed ? UPGRADE_REQUIRED : UPGRADE_DONE);
    if (!upgrade->is_needed)
        release(upgrade->edit);
}

/* One that is still cordoned from a failure needs a turn to be checked and opened. */
static void when_required(struct upgrade *upgrade)
{
    if (!upgrade->is_needed && !has_own_cordon(upgrade->node))
        when_done(upgrade);
}

/* A driver that is current but broken is here for another try. */
static void when_cordoning(struct upgrade *upgrade)
{
    if (upgrade->pod && !upgrade->is_needed && !upgrade->pod->resident->ready)
        node_edit_annotation(upgrade->edit, REQUEST_ANNOTATION, "true");
    enter(upgrade, must_clear(upgrade) ? UPGRADE_WAIT : UPGRADE_RESTART);
    round_notice(upgrade->round, false, "DriverUpgrade", "the upgrade of its driver begins");
}

static bool has_awaited_pod(struct upgrade *upgrade)
{
    struct selector awaited = upgrade->node->upgrades->waiting.selector;
    for (const struct cached *const *pod = residents_of(upgrade->round, upgrade->node);
         awaited.count && *pod; pod++) {
        if (selector_matches(awaited, (*pod)->resident->labels))
            return true;
    }
    return false;
}

/* Nodes that got their turn together are all closed first, or an evicted gang would start again on
 * the last of them. */
static void when_waiting(struct upgrade *upgrade)
{
    if (*round_find(upgrade->round, API_NODE, BY_INDEX, NODES_ENTERING) &&
        !has_lasted(upgrade, GATHERING_MOST_MS))
        return;
    if (!has_awaited_pod(upgrade) ||
        has_lasted(upgrade, upgrade->node->upgrades->waiting.timeout_ms))
        enter(upgrade, UPGRADE_DELETION);
}

static void when_deleting(struct upgrade *upgrade)
{
    struct clearing clearing =
        clear_node(upgrade->round, upgrade->node, CLEAR_GPU_USERS, upgrade->since_ms);
    if (clearing.is_done)
        enter(upgrade, UPGRADE_RESTART);
    else if (clearing.failure && upgrade->node->upgrades->drains)
        enter(upgrade, UPGRADE_DRAIN);
    else if (clearing.failure)
        fail(upgrade, clearing.failure);
}

static void when_draining(struct upgrade *upgrade)
{
    struct round *round = upgrade->round;
    struct clearing clearing = clear_node(round, upgrade->node, CLEAR_ALL, upgrade->since_ms);
    const struct cached *user = first_gpu_user(round, upgrade->node);
    if (clearing.failure)
        fail(upgrade, clearing.failure);
    else if (clearing.is_done && user)
        fail(upgrade,
             arena_printf(&round->arena, "pod %s uses a GPU, and the drain spares it", user->key));
    else if (clearing.is_done)
        enter(upgrade, UPGRADE_RESTART);
}

/* The watch of pods may lag that of nodes, and hide a pod that was bound before the cordon. It
 * hides none once it has brought back a write that was made since. */
static bool sees_every_pod(struct upgrade *upgrade)
{
    const char *mark = node_annotation(upgrade->node, SINCE_ANNOTATION);
    const struct cached *pod = upgrade->pod;
    if (!text_equal(pod->resident->retiring, mark)) {
        round_patch(upgrade->round, pod, NULL, SAME_OBJECT,
                    json_pack("{s:{s:{s:o}}}", "metadata", "annotations", RETIRING_ANNOTATION,
                              json_printable(mark)));
        return false;
    }
    if (pod->is_ahead)
        round_wake_at(upgrade->round, upgrade->round->unix_ms + WATCH_POLL_MS);
    return !pod->is_ahead;
}

/* Its users may stay only on the word of the DaemonSet, whose watch may lag that of revisions. */
static void delete_driver(struct upgrade *upgrade)
{
    const struct cached *pod = upgrade->pod;
    if (first_gpu_user(upgrade->round, upgrade->node))
        round_witness(upgrade->round, API_DAEMON_SET, pod->ns, pod->resident->daemon_set);
    round_delete(upgrade->round, pod, SAME_VERSION, NULL);
}

/* The pod's mark takes over from a request, which must not outlive the pod. */
static void retire_driver(struct upgrade *upgrade)
{
    if (!sees_every_pod(upgrade))
        return;
    if (must_clear(upgrade) && first_gpu_user(upgrade->round, upgrade->node))
        enter(upgrade, UPGRADE_WAIT);
    else if (upgrade->is_requested)
        node_edit_annotation(upgrade->edit, REQUEST_ANNOTATION, NULL);
    else if (driver_changes_owner(upgrade->node))
        node_edit_label(upgrade->edit, DRIVER_OWNER_LABEL, upgrade->node->claim->object->name);
    else
        delete_driver(upgrade);
}

static void fail_to_start(struct upgrade *upgrade)
{
    const struct cached *pod = upgrade->pod;
    if (!pod) {
        fail(upgrade, "no driver pod has come to the node");
        return;
    }
    const char *why =
        pod->terminating ? "Terminating" : text_or(pod->resident->waiting, "starting");
    fail(upgrade,
         arena_printf(&upgrade->round->arena, "driver pod %s is not ready (%s) after %jd restarts",
                      pod->name, why, (intmax_t)pod->resident->restarts));
}

static bool is_crashing(const struct cached *pod)
{
    return pod && !pod->terminating && pod->resident->restarts > RESTARTS_MAX;
}

static void when_restarting(struct upgrade *upgrade)
{
    const char *refusal = upgrade->round->failure.message;
    if (upgrade->is_needed && refusal && has_lasted(upgrade, START_MOST_MS))
        fail(upgrade, refusal);
    else if (upgrade->is_needed)
        retire_driver(upgrade);
    else if (driver_is_good(upgrade))
        enter(upgrade, UPGRADE_VALIDATION);
    else if (is_crashing(upgrade->pod) || has_lasted(upgrade, START_MOST_MS))
        fail_to_start(upgrade);
}

static void when_validating(struct upgrade *upgrade)
{
    if (!driver_is_good(upgrade))
        enter(upgrade, UPGRADE_RESTART);
    else if (is_validated(upgrade))
        enter(upgrade, UPGRADE_UNCORDON);
    else if (has_lasted(upgrade, VALIDATION_MOST_MS))
        fail(upgrade, "the validator's pod has not become ready in 10 minutes");
}

static void when_uncordoning(struct upgrade *upgrade)
{
    release(upgrade->edit);
    enter(upgrade, UPGRADE_DONE);
    round_notice(upgrade->round, false, "DriverUpgrade", "its driver is current");
}

/* A newer template may be the cure, so it gets a try of its own. */
static void when_failed(struct upgrade *upgrade)
{
    const char *missed = node_annotation(upgrade->node, TARGET_ANNOTATION);
    const char *target = driver_target(upgrade->round, upgrade->node, upgrade->pod);
    if (driver_is_good(upgrade) && is_validated(upgrade))
        enter(upgrade, UPGRADE_UNCORDON);
    else if (upgrade->is_needed && missed && !text_equal(missed, target))
        enter(upgrade, UPGRADE_REQUIRED);
}

static const struct {
    void (*step)(struct upgrade *upgrade);
    bool keeps_cordoned;
    bool prepares; /* It is of no use once the driver need not be replaced after all. */
} states[UPGRADE_STATE_COUNT] = {
    [UPGRADE_UNKNOWN] = {.step = when_done},
    [UPGRADE_DONE] = {.step = when_done},
    [UPGRADE_REQUIRED] = {.step = when_required},
    [UPGRADE_CORDON] = {when_cordoning, .keeps_cordoned = true},
    [UPGRADE_WAIT] = {when_waiting, .keeps_cordoned = true, .prepares = true},
    [UPGRADE_DELETION] = {when_deleting, .keeps_cordoned = true, .prepares = true},
    [UPGRADE_DRAIN] = {when_draining, .keeps_cordoned = true, .prepares = true},
    [UPGRADE_RESTART] = {when_restarting, .keeps_cordoned = true},
    [UPGRADE_VALIDATION] = {.step = when_validating},
    [UPGRADE_UNCORDON] = {.step = when_uncordoning},
    [UPGRADE_FAILED] = {.step = when_failed},
};

/* Of a state that a user has set, or NVIDIA's operator, which marks others' cordons. */
static void adopt(struct upgrade *upgrade, enum upgrade_state state)
{
    const struct gpu_node *node = upgrade->node;
    if (state > UPGRADE_CORDON && node->object->node->cordoned &&
        !node_annotation(node, FOUND_CORDONED_ANNOTATION))
        node_edit_annotation(upgrade->edit, OWN_CORDON_ANNOTATION, "true");
    enter(upgrade, state);
}

static void take_step(struct upgrade *upgrade, enum upgrade_state state)
{
    bool is_cordoned = upgrade->node->object->node->cordoned;
    if (!is_cordoned)
        node_edit_annotation(upgrade->edit, OWN_CORDON_ANNOTATION, NULL);
    if (upgrade_takes_a_place(state) && !upgrade->since_ms) {
        adopt(upgrade, state);
        return;
    }
    if (states[state].keeps_cordoned)
        cordon(upgrade);
    if (states[state].keeps_cordoned && !is_cordoned && state != UPGRADE_CORDON)
        enter(upgrade, UPGRADE_CORDON); /* Someone has opened it, and pods may have come. */
    else if (states[state].prepares && !upgrade->is_needed)
        enter(upgrade, UPGRADE_RESTART);
    else
        states[state].step(upgrade);
}

static bool is_requested(const struct gpu_node *node)
{
    return text_equal(node_annotation(node, REQUEST_ANNOTATION), "true");
}

static bool awaits_successor(struct round *round, const struct gpu_node *node,
                             const struct cached *pod)
{
    return pod && !pod->owner_uid && !pod->terminating && !succession_replaces(round, node, pod);
}

bool upgrade_is_needed(struct round *round, const struct gpu_node *node)
{
    const struct cached *pod = driver_pod_of(round, node);
    return pod && !pod->terminating && !awaits_successor(round, node, pod) &&
           (is_requested(node) || pod->resident->retiring || driver_is_outdated(round, node, pod));
}

void upgrade_step(struct round *round, struct node_edit *edit)
{
    const struct gpu_node *node = edit->node;
    node_edit_annotation(edit, ENABLED_ANNOTATION, node->upgrades ? "true" : NULL);
    if (!node->upgrades) {
        release(edit);
        upgrade_enter(edit, UPGRADE_UNKNOWN, 0);
        return;
    }
    if (node->upgrades->fault)
        return;
    const struct cached *pod = driver_pod_of(round, node);
    if (awaits_successor(round, node, pod))
        return;
    if (!pod || pod->terminating)
        node_edit_annotation(edit, REQUEST_ANNOTATION, NULL);
    struct upgrade upgrade = {round, edit, node, pod, .since_ms = upgrade_since(node)};
    upgrade.is_requested = is_requested(node);
    upgrade.is_needed = upgrade_is_needed(round, node);
    take_step(&upgrade, upgrade_state_of(node));
}

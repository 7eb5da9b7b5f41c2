#include "daemon/node_lock.h"

#include <string.h>

#include "base/document.h"
#include "base/log.h"
#include "base/number.h"
#include "dialect/kinds.h"
#include "dialect/records.h"
#include "dialect/writes.h"

/* A plugin marks the pod first and frees the lock next. That second write must not
 * free another's. */
#define SPENT_GRACE_MS (2 * SECOND_MS)
#define ASK_PAUSE_MS SECOND_MS
#define MARK_PAUSE_MS (SECOND_MS / 4)
#define MARK_WAIT_MS (10 * SECOND_MS) /* A pod that cannot be written must not close its node. */

static void forget_text(struct node_lock *lock)
{
    mem_replace(&lock->text, NULL);
    arena_free(&lock->arena);
    lock->parsed = (struct lock){0};
    lock->ours = lock->holder_is_gone = false;
    lock->spent_ms = lock->marked_ms = lock->next_ask_ms = 0;
}

bool node_lock_observe(struct node_lock *lock, const struct value *node)
{
    const char *version = value_get_text(value_get(node, "metadata"), "resourceVersion");
    const char *text = lock_text_of(node);
    if (text_equal(version, lock->node_version))
        return false;
    mem_replace(&lock->node_version, version);
    if (text_equal(text, lock->text))
        return true;
    forget_text(lock);
    if (text) {
        lock->text = mem_strdup(text);
        lock->parsed = lock_parse(text, &lock->arena);
        lock->seen_ms = platform_now_ms(lock->actions->platform);
        lock->ours = text_equal(text, lock->claim);
    }
    return true;
}

void node_lock_forget_writes(struct node_lock *lock)
{
    mem_replace(&lock->claim, NULL);
    mem_replace(&lock->claimant, NULL);
    mem_replace(&lock->written_for, NULL);
    lock->ours = lock->asking = lock->holder_is_gone = false;
    lock->marked_ms = 0;
}

void node_lock_free(struct node_lock *lock)
{
    forget_text(lock);
    node_lock_forget_writes(lock);
    free(lock->node_version);
}

/* A lock that names an earlier pod of the same name may be on its way out. */
bool node_lock_is_held_for(const struct node_lock *lock, const struct pod *pod)
{
    return lock->ours && text_equal(lock->text, lock->claim) &&
           text_equal(lock->claimant, pod->object.key);
}

static const struct pod *bound_holder(const struct node_lock *lock, const struct node *node)
{
    for (const struct link *link = node->pods.last; lock->parsed.name && link;
         link = link->previous) {
        if (pod_on_node(link)->node_name && lock_names(&lock->parsed, pod_on_node(link)))
            return pod_on_node(link);
    }
    return NULL;
}

/* Whether the pod that we took it for is still in our view, or we are replacing it already. */
static bool follows_claimant(const struct node_lock *lock)
{
    return lock->ours && (!text_equal(lock->text, lock->claim) ||
                          ledger_pod(&lock->actions->sched->ledger, lock->claimant));
}

static bool names_no_possible_pod(const struct lock *parsed)
{
    return parsed->name && !(api_is_segment(parsed->ns) && api_is_segment(parsed->name));
}

/* A time in the future, or none, must not make it last for ever. */
static int64_t expiry_ms(const struct node_lock *lock, int64_t timeout_ms, int64_t now_ms)
{
    int64_t taken_unix_ms = lock->parsed.taken_unix_ms;
    int64_t taken_ms = lock->seen_ms;
    /* The stamp drops its fraction of a second. */
    if (taken_unix_ms != NEVER)
        taken_ms =
            min64(taken_ms, now_ms - (actions_unix_ms(lock->actions) - taken_unix_ms) + SECOND_MS);
    return taken_ms + timeout_ms;
}

int64_t node_lock_lapse_ms(struct node_lock *lock, const struct node *node, int64_t timeout_ms,
                           int64_t now_ms)
{
    const struct pod *holder = bound_holder(lock, node);
    if (!holder &&
        (follows_claimant(lock) || lock->holder_is_gone || names_no_possible_pod(&lock->parsed)))
        return now_ms;
    if (holder && (holder->handed_over || holder->terminating) && !lock->spent_ms)
        lock->spent_ms = now_ms;
    return min64(expiry_ms(lock, timeout_ms, now_ms),
                 lock->spent_ms ? lock->spent_ms + SPENT_GRACE_MS : NEVER);
}

bool node_lock_holder_is_unknown(const struct node_lock *lock, const struct node *node)
{
    return lock->parsed.name && !names_no_possible_pod(&lock->parsed) && !follows_claimant(lock) &&
           !bound_holder(lock, node);
}

const char *node_lock_name_in(const struct write *write)
{
    return strchr(write->key, ' ') + 1;
}

/*
 * Plugins up to v2.3 serve the first pod that they find in the phase `allocating`, so the next pod
 * waits until the holder has left it. Returns as node_lock_retire_holder() does.
 */
static int64_t retire(struct node_lock *lock, const struct pod *holder, int64_t now_ms)
{
    if (!holder || !holder->shape->family || holder->handed_over)
        return now_ms;
    if (!lock->marked_ms || holder->finished) /* Only a live pod's patch is retried for us. */
        actions_patch_pod(lock->actions, holder, "phase", URGENCY_PLACEMENT,
                          write_annotation(holder->object.uid, PHASE_ANNOTATION, PHASE_FAILED));
    if (!lock->marked_ms)
        lock->marked_ms = now_ms;
    return lock->marked_ms + MARK_WAIT_MS;
}

int64_t node_lock_retire_holder(struct node_lock *lock, const struct node *node, int64_t now_ms)
{
    return retire(lock, bound_holder(lock, node), now_ms);
}

/* Writing the text that is there already would make no new version to wait for. */
static char *fresh_text(const struct node_lock *lock, const struct pod *pod)
{
    int64_t unix_ms = actions_unix_ms(lock->actions);
    char *text = lock_format(pod, unix_ms);
    if (!text_equal(text, lock->text))
        return text;
    free(text);
    return lock_format(pod, unix_ms - SECOND_MS);
}

void node_lock_write(struct node_lock *lock, const struct node *node, const struct pod *pod,
                     write_callback *on_done, void *context)
{
    if (text_equal(lock->written_for, lock->node_version))
        return;
    free(lock->claim);
    lock->claim = pod ? fresh_text(lock, pod) : NULL;
    mem_replace(&lock->claimant, pod ? pod->object.key : NULL);
    if (lock->text)
        log_write(lock->ours && !bound_holder(lock, node) ? LEVEL_DEBUG : LEVEL_INFO,
                  "node %s: clearing the lock %s", node->name, text_excerpt(lock->text).text);
    mem_replace(&lock->written_for, lock->node_version);
    writer_add(lock->actions->writer,
               (struct write){URGENCY_PLACEMENT, "PATCH", CONTENT_MERGE_PATCH,
                              api_path((struct api_target){"v1", "nodes", .name = node->name}),
                              write_lock(lock->node_version, lock->claim),
                              text_printf("lock %s", node->name), mem_strdup(lock->node_version),
                              .on_done = on_done, .context = context});
}

/* Our own view cannot tell a pod that is gone from one that has not reached us yet. */
void node_lock_ask(struct node_lock *lock, write_callback *on_done, void *context)
{
    const struct api_target pod = {"v1", "pods", lock->parsed.ns, .name = lock->parsed.name};
    lock->asking = true;
    writer_add(lock->actions->writer,
               (struct write){URGENCY_PLACEMENT, "GET", .path = api_path(pod),
                              .key = text_printf("holder %s", lock->node_name),
                              .version = mem_strdup(lock->text), .on_done = on_done,
                              .context = context});
}

/* An unbound pod that only we can bind has no use for a lock that we did not take for it. */
static bool cannot_come(const struct node_lock *lock, const struct pod *pod)
{
    if (pod->finished || pod->node_name)
        return pod->finished || !text_equal(pod->node_name, lock->node_name);
    return pod->terminating || sched_claims(lock->actions->sched, pod);
}

/* One that the kubelet has rejected is finished, but still in the phase `allocating`. */
static void judge_holder(struct node_lock *lock, const char *json, int64_t now_ms)
{
    struct document document = {0};
    struct err err;
    const struct value *root = document_parse(&document, json, strlen(json), &err);
    struct pod *pod = root ? as_pod(object_decode(lock->actions->dialect, KIND_POD, root)) : NULL;
    bool ended_here = pod && pod->finished && text_equal(pod->node_name, lock->node_name);
    if (ended_here && retire(lock, pod, now_ms) > now_ms) {
        lock->holder_is_gone = false;
        lock->next_ask_ms = now_ms + MARK_PAUSE_MS;
    } else if (pod && cannot_come(lock, pod)) {
        lock->holder_is_gone = true;
    }
    object_free((struct object *)pod);
    document_free(&document);
}

void node_lock_hear_answer(struct node_lock *lock, const struct write *question,
                           const struct http_response *response, int64_t now_ms)
{
    lock->asking = false;
    if (!text_equal(question->version, lock->text))
        return;
    lock->next_ask_ms = now_ms + ASK_PAUSE_MS;
    lock->holder_is_gone = lock->ours; /* We have seen our own pod leave. */
    if (status_is_success(response->status))
        judge_holder(lock, response->body, now_ms);
    else if (response->status == STATUS_NOT_FOUND || response->status == STATUS_BAD_REQUEST)
        lock->holder_is_gone = true; /* The latter is for a name that no pod can have. */
    else
        log_warn("node %s: cannot look up the holder of its lock: %s", lock->node_name,
                 api_failure(response).text);
}

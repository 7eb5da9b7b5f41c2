#include "daemon/actions.h"

#include <string.h>

#include "base/log.h"
#include "daemon/events.h"
#include "daemon/evict.h"
#include "daemon/gates.h"
#include "daemon/statuses.h"
#include "daemon/volumes.h"
#include "dialect/kinds.h"
#include "dialect/writes.h"

int64_t actions_unix_ms(const struct actions *actions)
{
    return actions->platform->unix_ms(actions->platform);
}

void actions_write(struct actions *actions, const struct object *object, const char *subresource,
                   struct write write)
{
    const struct kind_info *kind = &kinds[object->kind];
    write.path = api_path((struct api_target){kind->api_version, kind->resource, object->ns,
                                              object->name, subresource});
    write.key = mem_strdup(object->key);
    write.version = mem_strdup(object->version);
    writer_add(actions->writer, write);
}

const struct pod *actions_unchanged_pod(const struct actions *actions, const struct write *write)
{
    const struct pod *pod = ledger_pod(&actions->sched->ledger, write->key);
    return pod && !pod->node_name && text_equal(pod->object.version, write->version) ? pod : NULL;
}

static bool on_patch_done(void *context, const struct write *write,
                          const struct http_response *response)
{
    const struct actions *actions = context;
    const struct pod *pod = ledger_pod(&actions->sched->ledger, strchr(write->key, ' ') + 1);
    if (!pod || status_is_success(response->status))
        return false;
    bool again = api_failure_is_passing(response) || api_object_moved_on(response);
    log_write(again ? LEVEL_DEBUG : LEVEL_WARN, "cannot patch pod %s/%s: %s", pod->object.ns,
              pod->object.name, api_failure(response).text);
    return again;
}

void actions_patch_pod(struct actions *actions, const struct pod *pod, const char *purpose,
                       enum urgency urgency, char *patch)
{
    const struct api_target target = {"v1", "pods", pod->object.ns, .name = pod->object.name};
    writer_add(actions->writer,
               (struct write){urgency, "PATCH", CONTENT_MERGE_PATCH, api_path(target), patch,
                              text_printf("%s %s", purpose, pod->object.key),
                              .on_done = on_patch_done, .context = actions});
}

void actions_add_pod_event(struct actions *actions, const struct pod *pod, bool warning,
                           const char *reason, const char *message)
{
    const struct event event = {reference_to(&pod->object), warning, reason, message,
                                pod->scheduler_name};
    events_add(actions->writer, &event);
}

/* Tries again even after a refusal, which may be mended, for as long as the pod stays as it is. */
static bool on_status_done(void *context, const struct write *write,
                           const struct http_response *response)
{
    const struct pod *pod = actions_unchanged_pod(context, write);
    if (!pod || status_is_success(response->status))
        return false;
    log_write(api_object_moved_on(response) ? LEVEL_DEBUG : LEVEL_WARN,
              "cannot write to pod %s/%s: %s", pod->object.ns, pod->object.name,
              api_failure(response).text);
    return true;
}

static void add_condition(struct actions *actions, const struct pod *pod, enum urgency urgency,
                          const char *reason, const char *message)
{
    char *patch = write_wait_condition(pod, reason, message, actions_unix_ms(actions));
    actions_write(actions, &pod->object, "status",
                  (struct write){urgency, "PATCH", CONTENT_STRATEGIC_PATCH, .body = patch,
                                 .on_done = on_status_done, .context = actions});
}

void actions_void_binds(struct actions *actions, const struct pod *pod, const char *message)
{
    if (sched_claims(actions->sched, pod)) {
        add_condition(actions, pod, URGENCY_PLACEMENT, "SchedulerError", message);
        return;
    }
    char *patch = write_annotation(pod->object.uid, RETRY_ANNOTATION, pod->object.version);
    actions_write(actions, &pod->object, NULL,
                  (struct write){URGENCY_PLACEMENT, "PATCH", CONTENT_MERGE_PATCH, .body = patch,
                                 .on_done = on_status_done, .context = actions});
}

/* kube-scheduler tries a pod again when it changes. */
static void nudge(struct actions *actions, const struct pod *pod)
{
    actions_patch_pod(actions, pod, "nudge", URGENCY_STATUS,
                      write_annotation(pod->object.uid, RETRY_ANNOTATION, pod->object.version));
}

/* A nomination is urgent, as evictions wait for it. */
static void report_wait(struct actions *actions, const struct intent *intent)
{
    const struct pod *pod = intent->pod;
    const char *reason = wait_reason_name(intent->reason);
    add_condition(actions, pod, pod->tentative ? URGENCY_PLACEMENT : URGENCY_STATUS, reason,
                  intent->message);
    if (intent->repeated)
        return;
    log_info("pod %s/%s waits: %s", pod->object.ns, pod->object.name, intent->message);
    actions_add_pod_event(actions, pod, !pod->tentative,
                          pod->tentative ? reason : "FailedScheduling", intent->message);
}

static void evict_all(struct actions *actions, struct strings victims)
{
    for (size_t i = 0; i < victims.count; i++)
        evict(actions, ledger_pod(&actions->sched->ledger, victims.items[i]));
}

static void release(struct actions *actions, const struct intent *intent)
{
    log_warn("gang %s has been below its minimum for too long; its %zu other pods are released",
             intent->gang->asked.spec_key, intent->victims.count);
    actions->releases++;
    evict_all(actions, intent->victims);
}

static void act_on_hold(struct actions *actions, const struct intent *intent)
{
    if (intent->message)
        report_wait(actions, intent);
    evict_all(actions, intent->victims);
    for (size_t i = 0; i < intent->volume_step_count; i++)
        volumes_take_step(actions, &intent->volume_steps[i]);
}

static void report_node(struct actions *actions, const struct node *node, const char *message)
{
    if (!*message) {
        log_info("node %s is in order again", node->name);
        return;
    }
    log_warn("node %s: %s", node->name, message);
    const struct event event = {reference_to(&node->spec->object), true, "NodeTrouble", message,
                                "allot"};
    events_add(actions->writer, &event);
}

static void carry_out(struct actions *actions, const struct intent *intent)
{
    switch (intent->kind) {
    case INTENT_NONE:
        break;
    case INTENT_BIND:
        confirmations_bind(&actions->confirmations, intent->pod);
        break;
    case INTENT_HOLD:
        act_on_hold(actions, intent);
        break;
    case INTENT_REPORT_WAIT:
        report_wait(actions, intent);
        break;
    case INTENT_REPORT_NODE:
        report_node(actions, intent->node, intent->message);
        break;
    case INTENT_NUDGE:
        nudge(actions, intent->pod);
        break;
    case INTENT_RELEASE:
        release(actions, intent);
        break;
    case INTENT_REPORT_GANG:
        statuses_write_gang(actions, intent->gang, intent->gang_status);
        break;
    case INTENT_REPORT_QUEUE:
        statuses_write_queue(actions, intent->queue->spec, intent->queue_status);
        break;
    }
}

void actions_carry_out(struct actions *actions, const struct intent *intent)
{
    for (; intent; intent = intent->next)
        carry_out(actions, intent);
}

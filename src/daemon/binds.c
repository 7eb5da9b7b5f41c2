#include "daemon/binds.h"

#include "base/log.h"
#include "base/number.h"
#include "dialect/writes.h"

#define CARDS_NAMED_MAX 8

static void announce(struct actions *actions, const struct pod *pod)
{
    struct buf message = {0};
    buf_printf(&message, "Successfully assigned %s/%s to %s", pod->object.ns, pod->object.name,
               pod->node->name);
    for (size_t i = 0; i < pod->holding.charge_count && i < CARDS_NAMED_MAX; i++)
        buf_printf(&message, "%s%s", i ? ", " : " on ", pod->holding.charges[i].card_id);
    if (pod->holding.charge_count > CARDS_NAMED_MAX)
        buf_append_text(&message, " and more");
    log_debug("%s", message.bytes);
    if (sched_claims(actions->sched, pod)) /* Else kube-scheduler says so. */
        actions_add_pod_event(actions, pod, false, "Scheduled", message.bytes);
    if (pod->shape->warning)
        actions_add_pod_event(actions, pod, true, "DoubtfulRequest", pod->shape->warning);
    buf_free(&message);
    pod_labels_note_bind(actions, pod);
}

static void tell_listener(struct actions *actions, const char *uid, const char *failure)
{
    if (actions->on_bind_end)
        actions->on_bind_end(actions->listener, uid, failure);
}

void binds_fail(struct actions *actions, const struct pod *pod, bool conflict, const char *reason)
{
    /* The version makes this message differ from any earlier one. */
    char *message =
        text_printf("binding to node %s failed at resourceVersion %s, and will be tried again: %s",
                    pod->node->name, pod->object.version, reason);
    log_write(conflict ? LEVEL_DEBUG : LEVEL_WARN, "pod %s/%s: %s", pod->object.ns,
              pod->object.name, message);
    sched_bind_failed(actions->sched, pod->object.key, conflict,
                      platform_now_ms(actions->platform));
    actions_void_binds(actions, pod, message);
    if (!conflict)
        tell_listener(actions, pod->object.key, reason);
    free(message);
}

static bool on_done(void *context, const struct write *write, const struct http_response *response)
{
    struct actions *actions = context;
    const struct pod *pod = ledger_pod(&actions->sched->ledger, write->key);
    bool succeeded = status_is_success(response->status);
    bool conflict = api_object_moved_on(response);
    actions->binds[succeeded ? BIND_OK : conflict ? BIND_CONFLICT : BIND_ERROR]++;
    if (succeeded)
        tell_listener(actions, write->key, NULL);
    if (!pod || !pod->node)
        return false;
    if (succeeded || (pod->node_name && !conflict)) /* The watch can outrun a lost answer. */
        announce(actions, pod);
    else if (actions_unchanged_pod(actions, write))
        binds_fail(actions, pod, conflict, api_failure(response).text);
    return false;
}

void binds_send(struct actions *actions, const struct pod *pod)
{
    /* gpushare's plugin goes by the order of these, so no two may be equal. */
    actions->bound_unix_ns =
        max64(actions->bound_unix_ns + 1, actions_unix_ms(actions) * MILLISECOND_NS);
    char *binding = write_binding(pod, actions->bound_unix_ns);
    actions_write(actions, &pod->object, "binding",
                  (struct write){URGENCY_PLACEMENT, "POST", CONTENT_JSON, .body = binding,
                                 .on_done = on_done, .context = actions});
}

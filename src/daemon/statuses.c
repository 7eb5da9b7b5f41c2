#include "daemon/statuses.h"

#include <string.h>

#include "base/log.h"
#include "base/number.h"
#include "daemon/events.h"
#include "dialect/kinds.h"
#include "dialect/statuses.h"
#include "kube/api.h"

/* A conflict promises no new version to a patch that names none, so that is sent again. */
static bool on_done(void *context, const struct write *write, const struct http_response *response)
{
    (void)context;
    if (status_is_success(response->status) || response->status == STATUS_NOT_FOUND)
        return false;
    log_write(response->status == STATUS_CONFLICT ? LEVEL_DEBUG : LEVEL_WARN,
              "cannot write the status of %s: %s", write->key, api_failure(response).text);
    return true;
}

/* This one names a version. After a conflict the watch brings a new one, to be compared afresh. */
static bool on_opened(void *context, const struct write *write,
                      const struct http_response *response)
{
    return response->status != STATUS_CONFLICT && on_done(context, write, response);
}

static const struct object *object_of(const struct actions *actions, const struct write *write)
{
    enum kind kind =
        text_starts_with(write->key, kinds[KIND_QUEUE].name) ? KIND_QUEUE : KIND_POD_GROUP;
    return ledger_get(&actions->sched->ledger, kind, strchr(write->key, ' ') + 1);
}

/* A write that was refused is tried again, but only while its object is the same one. */
static bool is_wanted(void *context, const struct write *write)
{
    const struct object *object = object_of(context, write);
    return object && text_equal(object->uid, write->version);
}

static void add_patch(struct actions *actions, const struct object *object, const char *subresource,
                      enum urgency urgency, char *patch, write_callback *callback)
{
    const struct kind_info *kind = &kinds[object->kind];
    const struct api_target target = {kind->api_version, kind->resource, object->ns, object->name,
                                      subresource};
    writer_add(actions->writer,
               (struct write){urgency, "PATCH", CONTENT_MERGE_PATCH, api_path(target), patch,
                              text_printf("%s %s", kind->name, object->key),
                              mem_strdup(object->uid), callback, is_wanted, .context = actions});
}

/* Some controllers make no pods until their group is admitted, so where pods are still missing
 * that write does not wait for binds. */
void statuses_write_gang(struct actions *actions, const struct gang *gang,
                         const struct gang_status *status)
{
    const struct gang_spec *group = gang->spec;
    bool lacks_pods = (int64_t)gang->members.count < max64(1, group->least);
    bool admits = lacks_pods && status->phase == PHASE_INQUEUE &&
                  group->shown.phase < PHASE_INQUEUE && status->verdict == VERDICT_NONE;
    add_patch(actions, &group->object, NULL, admits ? URGENCY_PLACEMENT : URGENCY_STATUS,
              write_gang_status(group, status), on_done);
    if (*status->message && !text_equal(status->message, group->shown.message))
        events_add(actions->writer,
                   &(struct event){reference_to(&group->object), true,
                                   verdict_words(status->verdict).type, status->message, "allot"});
}

void statuses_write_queue(struct actions *actions, const struct queue_spec *queue,
                          const struct queue_status *status)
{
    add_patch(actions, &queue->object, "status", URGENCY_STATUS, write_queue_status(queue, status),
              queue->has_state ? on_done : on_opened);
}

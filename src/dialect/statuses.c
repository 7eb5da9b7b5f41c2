#include "dialect/statuses.h"

#include <string.h>

#include "base/timestamp.h"
#include "dialect/amounts.h"

/* So that a restart does not give a gang that was cut short its time anew. */
#define SHORT_SINCE_ANNOTATION "allot.dev/short-since"

static const struct {
    const char *name, *count_key;
} phases[PHASE_COUNT] = {
    [PHASE_NONE] = {"", NULL},
    [PHASE_PENDING] = {"Pending", "pending"},
    [PHASE_INQUEUE] = {"Inqueue", "inqueue"},
    [PHASE_RUNNING] = {"Running", "running"},
    [PHASE_UNKNOWN] = {"Unknown", "unknown"},
    [PHASE_COMPLETED] = {"Completed", "completed"},
};

static const struct verdict_words verdicts[] = {
    [VERDICT_SCHEDULED] = {"Scheduled", "tasks in gang are ready to be scheduled"},
    [VERDICT_NO_ROOM] = {"Unschedulable", "NotEnoughResources"},
    [VERDICT_TOO_FEW] = {"Unschedulable", "NotEnoughTasks"},
};

struct verdict_words verdict_words(enum gang_verdict verdict)
{
    return verdicts[verdict];
}

static enum phase phase_named(const char *name)
{
    enum phase phase = PHASE_COUNT - 1;
    while (phase != PHASE_NONE && !text_equal(name, phases[phase].name))
        phase--;
    return phase;
}

/* Volcano leaves old conditions standing, so the latest counts. */
static const struct value *latest_condition(const struct value *status)
{
    const struct value *latest = NULL;
    const char *latest_time = "";
    VALUE_FOR_EACH (condition, value_get(status, "conditions")) {
        const char *time = text_or(value_get_text(condition, "lastTransitionTime"), "");
        if (strcmp(time, latest_time) >= 0) {
            latest = condition;
            latest_time = time;
        }
    }
    return latest;
}

static enum gang_verdict read_verdict(struct decoder *decoder, const struct value *condition)
{
    const char *type = peek_text(decoder, value_get(condition, "type"));
    const char *reason = peek_text(decoder, value_get(condition, "reason"));
    if (!text_equal(peek_text(decoder, value_get(condition, "status")), "True"))
        return VERDICT_NONE;
    if (text_equal(type, verdicts[VERDICT_SCHEDULED].type))
        return VERDICT_SCHEDULED;
    return text_equal(reason, verdicts[VERDICT_TOO_FEW].reason) ? VERDICT_TOO_FEW : VERDICT_NO_ROOM;
}

struct gang_status read_gang_status(struct decoder *decoder, const struct value *root)
{
    const char *fault = decoder->fault;
    const struct value *status = read_object(decoder, root, "status");
    const struct value *condition = latest_condition(status);
    const struct value *annotations = value_get(value_get(root, "metadata"), "annotations");
    struct gang_status shown = {.phase =
                                    phase_named(peek_text(decoder, value_get(status, "phase")))};
    shown.running = read_int_between(decoder, status, "running", 0, INT32_MAX);
    shown.succeeded = read_int_between(decoder, status, "succeeded", 0, INT32_MAX);
    shown.failed = read_int_between(decoder, status, "failed", 0, INT32_MAX);
    shown.verdict = read_verdict(decoder, condition);
    shown.message = read_text(decoder, condition, "message", "");
    shown.verdict_unix_ms = read_time(decoder, condition, "lastTransitionTime", 0);
    shown.cut_short_unix_ms = read_time(decoder, annotations, SHORT_SINCE_ANNOTATION, 0);
    decoder->fault = fault;
    return shown;
}

struct queue_status read_queue_status(struct decoder *decoder, const struct value *root)
{
    const char *fault = decoder->fault;
    const struct value *status = read_object(decoder, root, "status");
    struct queue_status shown = {
        .allocated = read_all_amounts(decoder, read_object(decoder, status, "allocated"))};
    for (enum phase phase = PHASE_PENDING; phase < PHASE_COUNT; phase++)
        shown.groups[phase] = read_int(decoder, status, phases[phase].count_key, 0);
    decoder->fault = fault;
    return shown;
}

static json_t *conditions_of(const struct gang_status *status)
{
    if (status->verdict == VERDICT_NONE)
        return json_null();
    struct verdict_words words = verdicts[status->verdict];
    return json_pack("[{s:s, s:s, s:s, s:o, s:o, s:s}]", "type", words.type, "status", "True",
                     "reason", words.reason, "message", json_printable(status->message),
                     "transitionID", json_decimal(status->verdict_unix_ms), "lastTransitionTime",
                     timestamp_seconds(status->verdict_unix_ms).text);
}

char *write_gang_status(const struct gang_spec *group, const struct gang_status *status)
{
    int64_t since_ms = status->cut_short_unix_ms;
    json_t *since = since_ms ? json_string(timestamp_seconds(since_ms).text) : json_null();
    json_t *metadata = json_pack("{s:o, s:{s:o}}", "uid", json_printable(group->object.uid),
                                 "annotations", SHORT_SINCE_ANNOTATION, since);
    json_t *body =
        json_pack("{s:s, s:I, s:I, s:I, s:o}", "phase", phases[status->phase].name, "running",
                  (json_int_t)status->running, "succeeded", (json_int_t)status->succeeded, "failed",
                  (json_int_t)status->failed, "conditions", conditions_of(status));
    return json_to_text_new(json_pack("{s:o, s:o}", "metadata", metadata, "status", body));
}

char *write_queue_status(const struct queue_spec *queue, const struct queue_status *status)
{
    json_t *allocated = json_object();
    for (size_t i = 0; i < queue->shown.allocated.count; i++)
        json_object_set_new(allocated, queue->shown.allocated.items[i].resource, json_null());
    json_object_update_new(allocated, json_amounts(status->allocated));
    json_t *body = json_pack("{s:o}", "allocated", allocated);
    for (enum phase phase = PHASE_PENDING; phase < PHASE_COUNT; phase++)
        json_object_set_new(body, phases[phase].count_key, json_integer(status->groups[phase]));
    json_t *metadata = json_pack("{s:o}", "uid", json_printable(queue->object.uid));
    if (!queue->has_state) { /* It must not reopen one that was closed meanwhile. */
        json_object_set_new(body, "state", json_string("Open"));
        json_object_set_new(metadata, "resourceVersion", json_printable(queue->object.version));
    }
    return json_to_text_new(json_pack("{s:o, s:o}", "metadata", metadata, "status", body));
}

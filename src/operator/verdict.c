#include "operator/verdict.h"

#include "base/timestamp.h"
#include "operator/settings.h"

#define MESSAGE_BYTES 8000

struct condition {
    const char *type;
    bool holds;
    const char *reason, *message;
};

static json_t *condition_json(struct round *round, const struct value *subject,
                              struct condition condition)
{
    const struct value *shown =
        value_find(value_get(value_get(subject, "status"), "conditions"), "type", condition.type);
    const char *status = condition.holds ? "True" : "False";
    const char *since = text_equal(value_get_text(shown, "status"), status)
                            ? value_get_text(shown, "lastTransitionTime")
                            : NULL;
    const struct value *generation = value_get(value_get(subject, "metadata"), "generation");
    const char *message = arena_printf(&round->arena, "%.*s", MESSAGE_BYTES, condition.message);
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:o*}", "type", condition.type, "status", status,
                     "reason", condition.reason, "message", json_printable(message),
                     "lastTransitionTime",
                     json_printable(text_or(since, timestamp_seconds(round->unix_ms).text)),
                     "observedGeneration", generation ? json_from_value(generation) : NULL);
}

/* As in NVIDIA's operator, Error is the opposite of Ready. */
void verdict_publish(struct round *round, struct verdict verdict)
{
    const struct value *subject = round_read(round, round->subject);
    bool is_ready = text_equal(verdict.state, STATE_READY);
    const struct condition conditions[] = {
        {"Ready", is_ready, verdict.reason, verdict.message},
        {"Error", !is_ready, is_ready ? "Ready" : verdict.reason, is_ready ? "" : verdict.message},
        {"FieldsIgnored", true, "NotActedOn",
         arena_printf(&round->arena, "allot does not act on %s", text_or(verdict.ignored, ""))},
    };
    const char *shown_ns = value_get_text(value_get(subject, "status"), "namespace");
    const char *ns = text_empty(shown_ns) ? round->settings->operands->ns : shown_ns;
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(conditions) - text_empty(verdict.ignored); i++)
        json_array_append_new(list, condition_json(round, subject, conditions[i]));
    round_set_status(round, value_get(subject, "status"),
                     json_pack("{s:s, s:o, s:o}", "state", verdict.state, "namespace",
                               json_printable(ns), "conditions", list));
}

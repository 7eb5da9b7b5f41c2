#include "dialect/writes.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/number.h"
#include "base/timestamp.h"
#include "dialect/kinds.h"
#include "dialect/records.h"
#include "dialect/storage.h"

/* Lets the volume controller undo the choice, should the claim bind to another volume. */
#define BOUND_BY_CONTROLLER_ANNOTATION "pv.kubernetes.io/bound-by-controller"

#define EVENT_NAME_STEM_MAX 200 /* A name may have 253 bytes. */

static json_t *at_version(const struct object *object)
{
    return json_pack("{s:o}", "resourceVersion", json_printable(object->version));
}

struct reference reference_to(const struct object *object)
{
    const struct kind_info *kind = &kinds[object->kind];
    return (struct reference){kind->api_version, kind->name,  object->ns,
                              object->name,      object->uid, object->version};
}

static json_t *json_reference(struct reference reference)
{
    return json_pack("{s:s, s:s, s:o, s:o, s:o}", "apiVersion", reference.api_version, "kind",
                     reference.kind, "namespace", json_printable(reference.ns), "name",
                     json_printable(reference.name), "uid", json_printable(reference.uid));
}

char *write_binding(const struct pod *pod, int64_t unix_ns)
{
    const struct object *object = &pod->object;
    json_t *metadata =
        json_pack("{s:o, s:o, s:o, s:o*}", "name", json_printable(object->name), "uid",
                  json_printable(object->uid), "resourceVersion", json_printable(object->version),
                  "annotations", record_annotations(pod, unix_ns));
    json_t *target =
        json_pack("{s:s, s:o}", "kind", "Node", "name", json_printable(pod->node->name));
    return json_to_text_new(json_pack("{s:s, s:s, s:o, s:o}", "apiVersion", "v1", "kind", "Binding",
                                      "metadata", metadata, "target", target));
}

char *write_wait_condition(const struct pod *pod, const char *reason, const char *message,
                           int64_t unix_ms)
{
    json_t *condition = json_pack("{s:s, s:s, s:s, s:o}", "type", "PodScheduled", "status", "False",
                                  "reason", reason, "message", json_printable(message));
    if (!pod->shown_reason)
        json_object_set_new(condition, "lastTransitionTime",
                            json_string(timestamp_seconds(unix_ms).text));
    json_t *status = json_pack("{s:[o]}", "conditions", condition);
    if (pod->tentative || pod->nominated_node)
        json_object_set_new(status, "nominatedNodeName",
                            json_printable(pod->tentative ? pod->node->name : NULL));
    return json_to_text_new(
        json_pack("{s:o, s:o}", "metadata", at_version(&pod->object), "status", status));
}

char *write_disruption(const struct pod *victim, const char *message, int64_t unix_ms)
{
    json_t *condition =
        json_pack("{s:s, s:s, s:s, s:o, s:s}", "type", "DisruptionTarget", "status", "True",
                  "reason", "PreemptionByScheduler", "message", json_printable(message),
                  "lastTransitionTime", timestamp_seconds(unix_ms).text);
    return json_to_text_new(json_pack("{s:{s:o}, s:{s:[o]}}", "metadata", "uid",
                                      json_printable(victim->object.uid), "status", "conditions",
                                      condition));
}

/* It names no grace period, so the pod's own applies. */
char *write_deletion(const struct pod *victim)
{
    return json_to_text_new(json_pack("{s:s, s:s, s:{s:o}}", "apiVersion", "v1", "kind",
                                      "DeleteOptions", "preconditions", "uid",
                                      json_printable(victim->object.uid)));
}

static json_t *with_annotation(json_t *metadata, const char *key, const char *value)
{
    json_object_set_new(metadata, "annotations", json_pack("{s:o}", key, json_printable(value)));
    return metadata;
}

char *write_claim_ref(const struct volume *volume, const struct claim *claim)
{
    json_t *metadata =
        with_annotation(at_version(&volume->object), BOUND_BY_CONTROLLER_ANNOTATION, "yes");
    return json_to_text_new(json_pack("{s:o, s:{s:o}}", "metadata", metadata, "spec", "claimRef",
                                      json_reference(reference_to(&claim->object))));
}

char *write_selected_node(const struct claim *claim, const char *node_name)
{
    json_t *metadata =
        with_annotation(at_version(&claim->object), SELECTED_NODE_ANNOTATION, node_name);
    return json_to_text_new(json_pack("{s:o}", "metadata", metadata));
}

static char *write_metadata(const char *uid, const char *map, const char *key, const char *value)
{
    return json_to_text_new(json_pack("{s:{s:o*, s:{s:o}}}", "metadata", "uid",
                                      uid ? json_printable(uid) : NULL, map, key,
                                      json_printable(value)));
}

char *write_annotation(const char *uid, const char *key, const char *value)
{
    return write_metadata(uid, "annotations", key, value);
}

char *write_label(const char *uid, const char *key, const char *value)
{
    return write_metadata(uid, "labels", key, value);
}

static json_t *event_name(const struct event *event)
{
    const char *name = event->about.name;
    uint64_t hash = text_hash(0, event->about.uid);
    hash =
        text_hash(text_hash(text_hash(hash, event->reason), event->message), event->about.version);
    size_t stem = strnlen(name, EVENT_NAME_STEM_MAX);
    while (stem > 0 && strchr(".-", name[stem - 1]))
        stem--;
    char *text = text_printf("%.*s.%016" PRIx64, (int)stem, name, hash);
    json_t *string = json_printable(text);
    free(text);
    return string;
}

char *write_event(const struct event *event, int64_t unix_ms)
{
    struct timestamp now = timestamp_seconds(unix_ms);
    json_t *body =
        json_pack("{s:s, s:s, s:{s:o}, s:o}", "apiVersion", "v1", "kind", "Event", "metadata",
                  "name", event_name(event), "involvedObject", json_reference(event->about));
    json_object_update_new(body, json_pack("{s:s, s:s, s:o, s:{s:o}}", "type",
                                           event->warning ? "Warning" : "Normal", "reason",
                                           event->reason, "message", json_printable(event->message),
                                           "source", "component", json_printable(event->reporter)));
    json_object_update_new(body, json_pack("{s:s, s:s, s:i}", "firstTimestamp", now.text,
                                           "lastTimestamp", now.text, "count", 1));
    return json_to_text_new(body);
}

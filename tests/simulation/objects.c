#include "simulation/objects.h"

#include <string.h>

#include "base/document.h"
#include "base/text.h"

const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

json_t *member(const json_t *object, const char *outer, const char *inner)
{
    return json_object_get(json_object_get(object, outer), inner);
}

const char *member_text(const json_t *object, const char *outer, const char *inner)
{
    return json_string_value(member(object, outer, inner));
}

int64_t member_number(const json_t *object, const char *outer, const char *inner)
{
    return json_integer_value(member(object, outer, inner));
}

const char *name_of(const json_t *object)
{
    return member_text(object, "metadata", "name");
}

const char *uid_of(const json_t *object)
{
    return member_text(object, "metadata", "uid");
}

const char *label_of(const json_t *object, const char *key)
{
    return member_text(json_object_get(object, "metadata"), "labels", key);
}

const char *annotation_of(const json_t *object, const char *key)
{
    return member_text(json_object_get(object, "metadata"), "annotations", key);
}

json_t *owner_reference_of(const json_t *object)
{
    return json_array_get(member(object, "metadata", "ownerReferences"), 0);
}

json_t *condition_of(const json_t *object, const char *type)
{
    json_t *conditions = member(object, "status", "conditions");
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        json_t *condition = json_array_get(conditions, i);
        if (text_equal(text_at(condition, "type"), type))
            return condition;
    }
    return NULL;
}

bool is_terminating(const json_t *object)
{
    return member(object, "metadata", "deletionTimestamp") != NULL;
}

bool is_ready(const json_t *object)
{
    return text_equal(text_at(condition_of(object, "Ready"), "status"), "True");
}

json_t *first_container(const json_t *pod)
{
    return json_array_get(member(pod, "spec", "containers"), 0);
}

const char *image_of(const json_t *pod)
{
    return text_at(first_container(pod), "image");
}

const char *node_of(const json_t *pod)
{
    return member_text(pod, "spec", "nodeName");
}

bool is_in_phase(const json_t *pod, const char *phase)
{
    return pod && text_equal(text_or(member_text(pod, "status", "phase"), "Pending"), phase);
}

bool has_ended(const json_t *pod)
{
    return is_in_phase(pod, "Succeeded") || is_in_phase(pod, "Failed");
}

static bool merge_member(json_t *target, const char *key, json_t *value)
{
    json_t *old = json_object_get(target, key);
    if (json_is_null(value))
        return json_object_del(target, key) == 0;
    if (!json_is_object(value))
        return !json_equal(old, value) && json_object_set_nocheck(target, key, value) == 0;
    bool is_new = !json_is_object(old);
    return merge_patch(json_open_object(target, key), value) || is_new;
}

bool merge_patch(json_t *target, json_t *patch)
{
    bool has_changed = false;
    for (void *at = json_object_iter(patch); at; at = json_object_iter_next(patch, at))
        has_changed |= merge_member(target, json_object_iter_key(at), json_object_iter_value(at));
    return has_changed;
}

/* No other character that needs an escape occurs in the simulation. */
static void append_string(struct buf *out, const char *text)
{
    buf_append_text(out, "\"");
    for (size_t plain; text[plain = strcspn(text, "\"\\\n")]; text += plain + 1) {
        buf_append(out, text, plain);
        buf_append_text(out, "\\");
        buf_append(out, text[plain] == '\n' ? "n" : text + plain, 1);
    }
    buf_append_text(out, text);
    buf_append_text(out, "\"");
}

static void append_object(struct buf *out, json_t *object)
{
    buf_append_text(out, "{");
    for (void *at = json_object_iter(object); at;) {
        append_string(out, json_object_iter_key(at));
        buf_append_text(out, ":");
        append_json(out, json_object_iter_value(at));
        if ((at = json_object_iter_next(object, at)))
            buf_append_text(out, ",");
    }
    buf_append_text(out, "}");
}

static void append_array(struct buf *out, json_t *array)
{
    buf_append_text(out, "[");
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i)
            buf_append_text(out, ",");
        append_json(out, json_array_get(array, i));
    }
    buf_append_text(out, "]");
}

void append_json(struct buf *out, json_t *value)
{
    if (json_is_string(value))
        append_string(out, json_string_value(value));
    else if (json_is_object(value))
        append_object(out, value);
    else if (json_is_array(value))
        append_array(out, value);
    else if (json_is_integer(value))
        buf_printf(out, "%lld", json_integer_value(value));
    else
        json_append_new(out, json_incref(value));
}

json_t *parse_json(const char *text)
{
    struct document document = {0};
    struct err err;
    const struct value *root = document_parse(&document, text, strlen(text), &err);
    CHECK(root);
    json_t *tree = json_from_value(root);
    document_free(&document);
    return tree;
}

int64_t limit_of(json_t *container, const char *resource)
{
    return json_integer_value(json_object_get(member(container, "resources", "limits"), resource));
}

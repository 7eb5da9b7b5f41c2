#include "operator/drift.h"

#include "base/quantity.h"
#include "control/round.h"
#include "operator/template.h"

#define SPEC_FIELDS "f:spec"

/* Its mark is a user's request for a restart, and to remove it would be another. */
#define RESTARTING_MANAGER "kubectl-rollout"

/* The server leaves out what Go takes for nothing. */
static bool is_zero(const json_t *value)
{
    return tree_is_empty(value) || json_is_false(value) ||
           (json_is_integer(value) && !json_integer_value(value));
}

static bool is_among_resources(const struct value *live)
{
    const struct value *parent = value_parent(live);
    return parent && (text_equal(parent->key, "limits") || text_equal(parent->key, "requests"));
}

static bool scalar_covers(const struct value *live, const json_t *wanted)
{
    char *text = json_is_string(wanted) ? mem_strdup(json_string_value(wanted))
                                        : json_dumps(wanted, JSON_ENCODE_ANY);
    struct quantity shown;
    struct quantity asked;
    bool is_equal =
        text_equal(live->text, text) ||
        (live->text && is_among_resources(live) && quantity_parse(live->text, IN_MILLI, &shown) &&
         quantity_parse(text, IN_MILLI, &asked) && shown.amount == asked.amount);
    free(text);
    return is_equal;
}

static bool list_covers(const struct value *live, const json_t *wanted)
{
    size_t index = 0;
    if (value_count(live) != json_array_size(wanted))
        return false;
    VALUE_FOR_EACH (item, live) {
        if (!drift_covers(item, json_array_get(wanted, index++)))
            return false;
    }
    return true;
}

static bool mapping_covers(const struct value *live, const json_t *wanted)
{
    const char *key;
    const json_t *member;
    json_object_foreach ((json_t *)wanted, key, member) {
        if (!drift_covers(value_get(live, key), member))
            return false;
    }
    return true;
}

bool drift_covers(const struct value *live, const json_t *wanted)
{
    if (json_is_object(wanted))
        return mapping_covers(live, wanted);
    if (!live)
        return is_zero(wanted);
    return json_is_array(wanted) ? list_covers(live, wanted) : scalar_covers(live, wanted);
}

static bool is_ours(const json_t *entry)
{
    return text_equal(tree_text(entry, "manager"), FIELD_MANAGER) &&
           text_equal(tree_text(entry, "operation"), "Apply");
}

static bool has_meddled(const json_t *entry)
{
    return !is_ours(entry) && !text_equal(tree_text(entry, "manager"), RESTARTING_MANAGER) &&
           json_object_get(json_object_get(entry, "fieldsV1"), SPEC_FIELDS);
}

static void move_spec(json_t *from, json_t *to)
{
    json_t *fields = json_object_get(from, "fieldsV1");
    json_object_update_recursive(json_open_object(json_open_object(to, "fieldsV1"), SPEC_FIELDS),
                                 json_object_get(fields, SPEC_FIELDS));
    json_object_del(fields, SPEC_FIELDS);
}

/* Until its first apply there is no entry of ours to give them to. */
json_t *drift_take_over(const struct value *live)
{
    const struct value *shown = value_get(value_get(live, "metadata"), "managedFields");
    json_t *entries = shown ? json_from_value(shown) : NULL;
    json_t *ours = NULL;
    bool has_taken = false;
    for (size_t i = 0; i < json_array_size(entries); i++)
        ours = is_ours(json_array_get(entries, i)) ? json_array_get(entries, i) : ours;
    for (size_t i = 0; ours && i < json_array_size(entries); i++) {
        if (has_meddled(json_array_get(entries, i))) {
            move_spec(json_array_get(entries, i), ours);
            has_taken = true;
        }
    }
    if (has_taken)
        return entries;
    json_decref(entries);
    return NULL;
}

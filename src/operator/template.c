#include "operator/template.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define PART_PREFIX "part."
#define EQUALS " == "

bool tree_is_empty(const json_t *value)
{
    return !value || json_is_null(value) || (json_is_string(value) && !json_string_length(value)) ||
           (json_is_array(value) && !json_array_size(value)) ||
           (json_is_object(value) && !json_object_size(value));
}

/* Of two items with one name the later counts, as it does among a container's variables. */
static json_t *child_of(const json_t *parent, const char *name, size_t length)
{
    for (size_t i = json_array_size(parent); i--;) {
        json_t *item = json_array_get(parent, i);
        const json_t *own = json_object_get(item, "name");
        if (json_is_string(own) && json_string_length(own) == length &&
            !memcmp(json_string_value(own), name, length))
            return item;
    }
    return json_object_getn(parent, name, length);
}

/* Leaves `*path` at its last step. */
static json_t *parent_at(const json_t *root, const char **path)
{
    json_t *parent = (json_t *)root;
    for (const char *dot; (dot = strchr(*path, '.')); *path = dot + 1)
        parent = child_of(parent, *path, (size_t)(dot - *path));
    return parent;
}

json_t *tree_at(const json_t *root, const char *path)
{
    const json_t *parent = parent_at(root, &path);
    json_t *value = child_of(parent, path, strlen(path));
    return tree_is_empty(value) ? NULL : value;
}

/* A mapping is emptied where it is, as another tree may share it. */
json_t *scope_get(struct scope *scope, const char *path)
{
    const char *last = path;
    json_t *parent = parent_at(scope->unread, &last);
    json_object_clear(json_object_get(parent, last));
    json_object_del(parent, last);
    return tree_at(scope->values, path);
}

static json_t *evaluate(struct scope *scope, const char *text, size_t length)
{
    char *path = text_printf("%.*s", (int)length, text);
    char *bar = strchr(path, '|');
    json_t *value;
    if (bar) {
        *bar = '\0';
        value = scope->filter(scope, bar + 1, path);
    } else if (text_starts_with(path, PART_PREFIX)) {
        const json_t *part = json_object_get(scope->parts, path + strlen(PART_PREFIX));
        CHECK(part);
        value = template_fill(scope, part);
    } else {
        value = json_deep_copy(scope_get(scope, path));
    }
    free(path);
    return value;
}

/* A file that no schema has checked may have its switches in quotes. */
static bool is_set(const json_t *value)
{
    return value && !json_is_false(value) && !text_equal(json_string_value(value), "false");
}

static bool holds(struct scope *scope, const char *condition)
{
    const char *equals = strstr(condition, EQUALS);
    json_t *value =
        evaluate(scope, condition, equals ? (size_t)(equals - condition) : strlen(condition));
    bool result =
        equals ? text_equal(json_string_value(value), equals + strlen(EQUALS)) : is_set(value);
    json_decref(value);
    return result;
}

static bool all_are(struct scope *scope, const json_t *conditions, bool wanted)
{
    if (json_is_string(conditions))
        return holds(scope, json_string_value(conditions)) == wanted;
    for (size_t i = 0; i < json_array_size(conditions); i++) {
        if (!all_are(scope, json_array_get(conditions, i), wanted))
            return false;
    }
    return true;
}

bool template_applies(struct scope *scope, const json_t *template)
{
    return all_are(scope, json_object_get(template, "when"), true) &&
           all_are(scope, json_object_get(template, "unless"), false);
}

static json_t *fill_text(struct scope *scope, const char *text)
{
    const char *close = strchr(text, '}');
    if (text_starts_with(text, "${") && close && !close[1])
        return evaluate(scope, text + 2, (size_t)(close - text - 2));
    struct buf filled = {0};
    bool is_whole = true;
    for (const char *open; is_whole && (open = strstr(text, "${")); text = close + 1) {
        close = strchr(open, '}');
        CHECK(close);
        json_t *value = evaluate(scope, open + 2, (size_t)(close - open - 2));
        is_whole = json_is_string(value);
        buf_append(&filled, text, (size_t)(open - text));
        buf_append_text(&filled, text_or(json_string_value(value), ""));
        json_decref(value);
    }
    buf_append_text(&filled, text);
    json_t *result = is_whole ? json_string(buf_text(&filled)) : NULL;
    buf_free(&filled);
    return result;
}

/* A template that is written empty stays, as in `emptyDir: {}`. */
static json_t *unless_emptied(json_t *filled, const json_t *template)
{
    if (!tree_is_empty(filled) || tree_is_empty(template))
        return filled;
    json_decref(filled);
    return NULL;
}

static json_t *fill_list(struct scope *scope, const json_t *template)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(template); i++) {
        json_t *item = template_fill(scope, json_array_get(template, i));
        if (json_is_array(item))
            json_array_extend(list, item);
        else if (item)
            json_array_append(list, item);
        json_decref(item);
    }
    return unless_emptied(list, template);
}

static json_t *fill_first(struct scope *scope, const json_t *choices)
{
    json_t *chosen = NULL;
    for (size_t i = 0; !chosen && i < json_array_size(choices); i++)
        chosen = template_fill(scope, json_array_get(choices, i));
    return chosen;
}

static json_t *fill_ground(struct scope *scope, const json_t *template)
{
    json_t *ground = json_object();
    json_t *layers = template_fill(scope, template);
    json_object_update(ground, layers);
    for (size_t i = 0; i < json_array_size(layers); i++)
        json_object_update(ground, json_array_get(layers, i));
    json_decref(layers);
    return ground;
}

static json_t *fill_mapping(struct scope *scope, const json_t *template)
{
    static const char *const keywords[] = {"when", "unless", "over"};
    if (!template_applies(scope, template))
        return NULL;
    if (json_object_get(template, "value"))
        return template_fill(scope, json_object_get(template, "value"));
    if (json_object_get(template, "first"))
        return fill_first(scope, json_object_get(template, "first"));
    json_t *mapping = fill_ground(scope, json_object_get(template, "over"));
    const char *key;
    const json_t *member;
    json_object_foreach ((json_t *)template, key, member) {
        if (!strings_contain(STRINGS_OF(keywords), key))
            json_with(mapping, key, template_fill(scope, member));
    }
    return unless_emptied(mapping, template);
}

json_t *template_fill(struct scope *scope, const json_t *template)
{
    if (json_is_string(template))
        return fill_text(scope, json_string_value(template));
    if (json_is_array(template))
        return fill_list(scope, template);
    return json_is_object(template) ? fill_mapping(scope, template) : json_deep_copy(template);
}

#include "base/json.h"

#include <string.h>

json_t *json_printable(const char *text)
{
    if (!text)
        return json_null();
    struct buf printable = {0};
    buf_append_printable(&printable, text);
    json_t *string = json_string(buf_text(&printable));
    buf_free(&printable);
    return string;
}

json_t *json_decimal(int64_t number)
{
    return json_sprintf("%jd", (intmax_t)number);
}

static json_t *copy_value(const struct value *value, int depth)
{
    if (value->type == VALUE_NULL || depth > JSON_COPY_DEPTH_MAX)
        return json_null();
    if (value->type == VALUE_STRING)
        return json_string(value->text);
    if (value->text)
        return json_loads(value->text, JSON_DECODE_ANY, NULL);
    json_t *copy = value->type == VALUE_ARRAY ? json_array() : json_object();
    VALUE_FOR_EACH (child, value) {
        if (child->key)
            json_object_set_new(copy, child->key, copy_value(child, depth + 1));
        else
            json_array_append_new(copy, copy_value(child, depth + 1));
    }
    return copy;
}

json_t *json_from_value(const struct value *value)
{
    json_t *copy = copy_value(value, 0);
    return copy ? copy : json_null(); /* jansson holds no invalid UTF-8, and no huge number. */
}

json_t *json_copy_object(const struct value *value)
{
    return value_is(value, VALUE_OBJECT) ? json_from_value(value) : json_object();
}

json_t *json_open_object(json_t *object, const char *key)
{
    if (!json_is_object(json_object_get(object, key)))
        json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

json_t *json_open_array(json_t *object, const char *key)
{
    if (!json_is_array(json_object_get(object, key)))
        json_object_set_new(object, key, json_array());
    return json_object_get(object, key);
}

json_t *json_with(json_t *object, const char *key, json_t *value)
{
    if (value)
        json_object_set_new(object, key, value);
    return object;
}

void json_default_text(json_t *object, const char *key, const char *text)
{
    if (text && !json_string_length(json_object_get(object, key)))
        json_object_set_new(object, key, json_string(text));
}

void json_set_count(json_t *object, const char *key, int64_t count)
{
    if (count)
        json_object_set_new(object, key, json_integer(count));
    else
        json_object_del(object, key);
}

static int append_piece(const char *bytes, size_t length, void *out)
{
    buf_append(out, bytes, length);
    return 0;
}

static void append_escape(struct buf *out, char byte)
{
    static const char special[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    const char *found = byte ? strchr(special, byte) : NULL;
    if (found)
        buf_printf(out, "\\%c", letters[found - special]);
    else
        buf_printf(out, "\\u%04X", (unsigned)byte);
}

static void append_string(struct buf *out, const char *text, size_t length)
{
    const char *plain = text;
    buf_append(out, "\"", 1);
    for (const char *at = text; at < text + length; at++) {
        if ((unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
            continue;
        buf_append(out, plain, (size_t)(at - plain));
        append_escape(out, *at);
        plain = at + 1;
    }
    buf_append(out, plain, (size_t)(text + length - plain));
    buf_append(out, "\"", 1);
}

static void append_tree(struct buf *out, json_t *tree);

static void append_object(struct buf *out, json_t *object)
{
    buf_append(out, "{", 1);
    for (void *member = json_object_iter(object); member;) {
        append_string(out, json_object_iter_key(member), json_object_iter_key_len(member));
        buf_append(out, ":", 1);
        append_tree(out, json_object_iter_value(member));
        member = json_object_iter_next(object, member);
        if (member)
            buf_append(out, ",", 1);
    }
    buf_append(out, "}", 1);
}

static void append_array(struct buf *out, const json_t *array)
{
    buf_append(out, "[", 1);
    for (size_t i = 0; i < json_array_size(array); i++) {
        if (i)
            buf_append(out, ",", 1);
        append_tree(out, json_array_get(array, i));
    }
    buf_append(out, "]", 1);
}

/* The same bytes as jansson's own, which validates each string again and looks for cycles. That
 * took a sixth of the scheduler's instructions in a burst. */
static void append_tree(struct buf *out, json_t *tree)
{
    if (json_is_string(tree))
        append_string(out, json_string_value(tree), json_string_length(tree));
    else if (json_is_object(tree))
        append_object(out, tree);
    else if (json_is_array(tree))
        append_array(out, tree);
    else
        CHECK(json_dump_callback(tree, append_piece, out, JSON_ENCODE_ANY) == 0);
}

void json_append_new(struct buf *out, json_t *tree)
{
    append_tree(out, tree);
    json_decref(tree);
}

char *json_to_text_new(json_t *tree)
{
    struct buf text = {0};
    json_append_new(&text, tree);
    return buf_take(&text);
}

json_t *json_embedded_new(json_t *tree)
{
    char *text = json_to_text_new(tree);
    json_t *string = json_string(text);
    free(text);
    return string;
}

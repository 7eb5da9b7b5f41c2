#include "view/outline.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define INDENT 2
#define VALUE_COLUMN 32
#define INDENT_MAX 200 /* Bounds the recursion. */
#define BULLET '-'

/* The fields of metadata that lead the outline, and then one that only programs read. */
static const char *leading[] = {"name", "namespace", "labels", "annotations"};
#define BOOKKEEPING "managedFields"

/* Maps whose keys are the user's own words, to be shown as they are. */
static const char *dictionaries[] = {"labels",      "annotations",     "nodeSelector",
                                     "matchLabels", "taskStatusCount", "controlledResources"};

static void write_children(const struct value *container, int indent, struct buf *out);

/* minAvailable becomes Min Available. */
static void write_words(const char *key, struct buf *out)
{
    for (const char *at = key; *at; at++) {
        bool starts_word =
            at > key && isupper((unsigned char)*at) && islower((unsigned char)at[-1]);
        buf_printf(out, "%s%c", starts_word ? " " : "", at == key ? toupper(*at) : *at);
    }
}

static bool is_field_name(const char *key)
{
    while (isalnum((unsigned char)*key))
        key++;
    return !*key;
}

static void write_heading(const char *key, bool is_verbatim, struct buf *out)
{
    if (is_verbatim || !is_field_name(key))
        buf_append_printable(out, key);
    else if (text_equal(key, "apiVersion"))
        buf_append_text(out, "API Version");
    else if (text_equal(key, "uid"))
        buf_append_text(out, "UID");
    else
        write_words(key, out);
    buf_append_text(out, ":");
}

static void write_leaf(const struct value *value, struct buf *out)
{
    buf_append_printable(out, value && value->text ? value->text : "<none>");
    buf_append_text(out, "\n");
}

static void write_member(const char *key, const struct value *value, int indent, struct buf *out)
{
    const char *container_key = value ? value_parent(value)->key : NULL;
    size_t line_start = out->length;
    buf_printf(out, "%*s", indent, "");
    write_heading(key, strings_contain(STRINGS_OF(dictionaries), container_key), out);
    if (value_count(value)) {
        buf_append_text(out, "\n");
        write_children(value, indent + INDENT, out);
        return;
    }
    int width = (int)(out->length - line_start);
    buf_printf(out, "%*s", width < VALUE_COLUMN ? VALUE_COLUMN - width : 1, "");
    write_leaf(value, out);
}

static void write_item(const struct value *item, int indent, struct buf *out)
{
    size_t line_start = out->length;
    if (value_count(item)) {
        write_children(item, indent + INDENT, out);
    } else {
        buf_printf(out, "%*s", indent + INDENT, "");
        write_leaf(item, out);
    }
    if (out->length > line_start)
        out->bytes[line_start + (size_t)indent] = BULLET;
}

static void write_children(const struct value *container, int indent, struct buf *out)
{
    VALUE_FOR_EACH (child, indent < INDENT_MAX ? container : NULL) {
        if (child->key)
            write_member(child->key, child, indent, out);
        else
            write_item(child, indent, out);
    }
}

static void write_other_metadata(const struct value *metadata, struct buf *out)
{
    buf_append_text(out, "Metadata:\n");
    VALUE_FOR_EACH (field, metadata) {
        bool leads = strings_contain(STRINGS_OF(leading), field->key);
        if (field->key && !leads && !text_equal(field->key, BOOKKEEPING))
            write_member(field->key, field, INDENT, out);
    }
}

void outline_object(const struct value *object, struct buf *out)
{
    const struct value *metadata = value_get(object, "metadata");
    for (size_t i = 0; i < COUNT_OF(leading); i++)
        write_member(leading[i], value_get(metadata, leading[i]), 0, out);
    VALUE_FOR_EACH (field, object) {
        if (field == metadata)
            write_other_metadata(metadata, out);
        else if (field->key)
            write_member(field->key, field, 0, out);
    }
}

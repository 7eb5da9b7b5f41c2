#include "sim/dump.h"

#include <string.h>

#include "base/file.h"
#include "sim/manifest.h"

#define MIXED_LIST "List"
#define OPENING "{[" JSON_SPACE /* What may stand before the first key. */

/* One document on its way in. */
struct dump {
    struct input *input;
    const char *file;
    struct json_window *window;
    struct buf rest; /* Its text, without the items that have been read. */
    char *kind;      /* NULL until that member has come. kubectl puts it after the items. */
};

/* An item that does not say its kind has to wait for its list's. */
static bool read_item(struct dump *dump)
{
    const char *source;
    size_t length;
    const struct value *item = json_window_parse(dump->window, &source, &length);
    if (!item)
        return false;
    if (dump->kind || value_get_text(item, "kind")) {
        manifest_read_item(dump->input, dump->file, item, text_or(dump->kind, MIXED_LIST));
        return true;
    }
    if (dump->rest.bytes[dump->rest.length - 1] != '[')
        buf_append_text(&dump->rest, ",");
    buf_append(&dump->rest, source, length);
    return true;
}

/* Whoever deletes a list's last item by hand leaves a comma, which a small file may have too. */
static bool ends_entry(struct json_window *window, char bracket)
{
    return json_window_accept(window, ",") || *json_window_peek(window) == bracket;
}

/* Starts after the bracket, as does read_members(). */
static bool read_items(struct dump *dump)
{
    buf_append_text(&dump->rest, "[");
    while (!json_window_accept(dump->window, "]")) {
        if (!read_item(dump))
            return false;
        if (!ends_entry(dump->window, ']'))
            return json_window_fail(dump->window, "a comma or ]");
    }
    buf_append_text(&dump->rest, "]");
    return true;
}

static const struct value *keep_value(struct dump *dump)
{
    const char *source;
    size_t length;
    const struct value *value = json_window_parse(dump->window, &source, &length);
    if (value)
        buf_append(&dump->rest, source, length);
    return value;
}

static bool read_member(struct dump *dump)
{
    const struct value *key = *json_window_peek(dump->window) == '"' ? keep_value(dump) : NULL;
    if (!key)
        return json_window_fail(dump->window, "a key in quotes");
    bool is_kind = text_equal(key->text, "kind");
    bool holds_items =
        text_equal(key->text, "items") && (!dump->kind || text_ends_with(dump->kind, MIXED_LIST));
    if (!json_window_accept(dump->window, ":"))
        return json_window_fail(dump->window, "a colon");
    buf_append_text(&dump->rest, ":");
    if (holds_items && json_window_accept(dump->window, "["))
        return read_items(dump);
    const struct value *value = keep_value(dump);
    if (value && is_kind && !dump->kind)
        dump->kind = mem_strdup(value->text);
    return value != NULL;
}

static bool read_members(struct dump *dump)
{
    buf_append_text(&dump->rest, "{");
    for (bool is_first = true; !json_window_accept(dump->window, "}"); is_first = false) {
        buf_append_text(&dump->rest, is_first ? "" : ",");
        if (!read_member(dump))
            return false;
        if (!ends_entry(dump->window, '}'))
            return json_window_fail(dump->window, "a comma or }");
    }
    buf_append_text(&dump->rest, "}");
    return true;
}

static void read_rest(struct dump *dump)
{
    struct document document = {0};
    const struct value *root =
        document_parse(&document, dump->rest.bytes, dump->rest.length, &dump->window->error);
    if (root)
        manifest_read(dump->input, dump->file, root);
    else
        dump->window->failed = true;
    document_free(&document);
}

static bool read_document(struct input *input, const char *file, struct json_window *window)
{
    struct dump dump = {input, file, .window = window};
    bool ok = false;
    json_window_accept(window, UTF8_MARK);
    if (json_window_accept(window, "[")) {
        dump.kind = mem_strdup(MIXED_LIST);
        ok = read_items(&dump);
    } else if (json_window_accept(window, "{")) {
        ok = read_members(&dump);
    }
    if (ok)
        read_rest(&dump);
    buf_free(&dump.rest);
    free(dump.kind);
    return ok;
}

/* YAML in flow style begins with a bracket too, but leaves its keys bare. */
bool dump_begins(const char *text)
{
    text += text_starts_with(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    text += strspn(text, JSON_SPACE);
    return (*text == '{' || *text == '[') && text[strspn(text, OPENING)] == '"';
}

void dump_read(struct input *input, const char *file, struct json_window *window)
{
    while (dump_begins(json_window_peek_past(window, UTF8_MARK OPENING)) &&
           read_document(input, file, window))
        continue;
}

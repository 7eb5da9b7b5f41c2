#include "base/yaml.h"

#include <string.h>
#include <yaml.h>

#include "base/document.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml_scalar.h"

#define NO_BREAK_SPACE "\xC2\xA0"

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    json_t *anchors;       /* Name to [tree, its size in bytes]. */
    int64_t bytes;         /* Roughly the size of what was read, with aliases expanded. */
    int64_t aliased_bytes; /* The aliases' part of that. */
    bool typed;
    struct err *err;
};

static json_t *read_node(struct reader *reader, int depth);

static json_t *fail(struct reader *reader, const char *problem, const char *subject)
{
    err_set(reader->err, "line %zu: %s%s", reader->event.start_mark.line + 1, problem,
            subject ? text_excerpt(subject).text : "");
    return NULL;
}

/* Those that cannot be seen in an editor. The second comes with text from a web page. */
static const char *likely_cause(const yaml_parser_t *parser)
{
    const unsigned char *text = parser->input.string.start;
    size_t length = (size_t)(parser->input.string.end - text);
    if (parser->buffer.pointer && *parser->buffer.pointer == '\t')
        return " (YAML is indented with spaces, not tabs)";
    if (memmem(text, length, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
        return " (the text has a no-break space, which is no space to YAML)";
    return "";
}

static bool next_event(struct reader *reader)
{
    yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(parser, &reader->event))
        return true;
    if (parser->error == YAML_READER_ERROR)
        return err_set(reader->err, "byte %zu: %s; is the file text in UTF-8?",
                       parser->problem_offset + 1, parser->problem);
    return err_set(reader->err, "line %zu, column %zu: %s%s", parser->problem_mark.line + 1,
                   parser->problem_mark.column + 1, text_or(parser->problem, "invalid YAML"),
                   likely_cause(parser));
}

static json_t *read_scalar(struct reader *reader)
{
    const yaml_event_t *event = &reader->event;
    const char *text = (const char *)event->data.scalar.value;
    reader->bytes += (int64_t)event->data.scalar.length;
    bool is_plain = event->data.scalar.plain_implicit;
    if (is_plain && yaml_scalar_is_null(text))
        return json_null();
    json_t *resolved = is_plain && reader->typed ? yaml_scalar_resolve(text) : NULL;
    if (resolved)
        return resolved;
    json_t *string = json_stringn(text, event->data.scalar.length);
    return string ? string : fail(reader, "invalid UTF-8 in ", text);
}

static json_t *read_alias(struct reader *reader)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    json_t *anchor = json_object_get(reader->anchors, name);
    if (!anchor)
        return fail(reader, "no anchor is named ", name);
    int64_t bytes = json_integer_value(json_array_get(anchor, 1));
    reader->bytes += bytes;
    reader->aliased_bytes += bytes;
    if (reader->aliased_bytes > YAML_ALIASED_BYTES_MAX)
        return fail(reader, "aliases expand to more than 64 MiB at ", name);
    return json_incref(json_array_get(anchor, 0));
}

static json_t *read_sequence(struct reader *reader, int depth)
{
    json_t *array = json_array();
    while (next_event(reader)) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return array;
        if (json_array_append_new(array, read_node(reader, depth + 1)) != 0)
            break;
    }
    json_decref(array);
    return NULL;
}

/* `sources` is a mapping or a list of them. A mapping's own keys win, then the earliest. */
static bool merge(json_t *object, json_t *sources)
{
    if (!json_is_array(sources))
        return json_object_update_missing(object, sources) == 0;
    for (size_t i = 0; i < json_array_size(sources); i++) {
        if (json_object_update_missing(object, json_array_get(sources, i)) != 0)
            return false;
    }
    return true;
}

/* JSON's keys are text, so the key `on` is not to become true. */
static json_t *read_key(struct reader *reader, int depth)
{
    bool typed = reader->typed;
    reader->typed = false;
    json_t *key = read_node(reader, depth);
    reader->typed = typed;
    return key;
}

static bool read_member(struct reader *reader, json_t *object, int depth)
{
    json_t *key = read_key(reader, depth + 1);
    const char *name = json_is_null(key) ? "null" : json_string_value(key);
    bool ok = false;
    if (key && !name)
        fail(reader, "a key must be text; is this an unrendered template?", NULL);
    else if (name && json_object_get(object, name))
        fail(reader, "is a --- missing? This mapping repeats the key ", name);
    else if (name && next_event(reader))
        ok = json_object_set_new(object, name, read_node(reader, depth + 1)) == 0;
    json_decref(key);
    return ok;
}

static bool resolve_merge_key(struct reader *reader, json_t *object)
{
    json_t *sources = json_incref(json_object_get(object, "<<"));
    if (!sources)
        return true;
    json_object_del(object, "<<");
    bool ok = merge(object, sources) || fail(reader, "<< takes a mapping or a list of them", NULL);
    json_decref(sources);
    return ok;
}

static json_t *read_mapping(struct reader *reader, int depth)
{
    json_t *object = json_object();
    bool ok = next_event(reader);
    while (ok && reader->event.type != YAML_MAPPING_END_EVENT)
        ok = read_member(reader, object, depth) && next_event(reader);
    if (ok && resolve_merge_key(reader, object))
        return object;
    json_decref(object);
    return NULL;
}

static const char *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return (const char *)event->data.mapping_start.anchor;
}

static bool is_deeper_than(json_t *tree, int depth)
{
    if (depth < 0)
        return true;
    for (size_t i = 0; i < json_array_size(tree); i++) {
        if (is_deeper_than(json_array_get(tree, i), depth - 1))
            return true;
    }
    for (void *at = json_object_iter(tree); at; at = json_object_iter_next(tree, at)) {
        if (is_deeper_than(json_object_iter_value(at), depth - 1))
            return true;
    }
    return false;
}

/* Reads the node that the current event starts, and stops on its last event. */
static json_t *read_node(struct reader *reader, int depth)
{
    yaml_event_type_t type = reader->event.type;
    json_t *node = type == YAML_ALIAS_EVENT ? read_alias(reader) : NULL;
    if (depth > YAML_DEPTH_MAX || is_deeper_than(node, YAML_DEPTH_MAX - depth)) {
        json_decref(node);
        return fail(reader, "nesting is deeper than 200 levels", NULL);
    }
    if (type == YAML_ALIAS_EVENT)
        return node;

    json_t *anchor = json_string(anchor_of(&reader->event));
    int64_t bytes_before = reader->bytes;
    reader->bytes += (int64_t)sizeof(struct value);
    if (type == YAML_SCALAR_EVENT)
        node = read_scalar(reader);
    else if (type == YAML_SEQUENCE_START_EVENT)
        node = read_sequence(reader, depth);
    else
        node = read_mapping(reader, depth);
    if (node && anchor) {
        json_object_set_new(reader->anchors, json_string_value(anchor),
                            json_pack("[O, I]", node, (json_int_t)(reader->bytes - bytes_before)));
    }
    json_decref(anchor);
    return node;
}

static bool read_json(const char *text, size_t length, yaml_sink *sink, void *context,
                      struct err *err)
{
    struct document document = {0};
    bool ok = true;
    for (size_t offset = 0; ok && offset < length;) {
        const struct value *root = document_parse_next(&document, text, length, &offset, err);
        ok = root && (!sink || root->type == VALUE_NULL || sink(context, root, err));
    }
    document_free(&document);
    return ok;
}

static bool read_document(struct reader *reader, yaml_sink *sink, void *context)
{
    json_t *tree = next_event(reader) ? read_node(reader, 0) : NULL;
    if (!tree)
        return false;
    struct buf json = {0};
    json_append_new(&json, tree);
    bool ok = read_json(json.bytes, json.length, sink, context, reader->err);
    buf_free(&json);
    return ok;
}

static bool read_yaml(const char *text, size_t length, bool typed, yaml_sink *sink, void *context,
                      struct err *err)
{
    struct reader reader = {.anchors = json_object(), .typed = typed, .err = err};
    CHECK(yaml_parser_initialize(&reader.parser));
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, length);
    bool ok = true;
    while (ok && reader.event.type != YAML_STREAM_END_EVENT) {
        ok = next_event(&reader);
        if (ok && reader.event.type == YAML_DOCUMENT_START_EVENT)
            ok = read_document(&reader, sink, context);
    }
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    json_decref(reader.anchors);
    return ok;
}

static bool read_either(const char *text, size_t length, bool typed, yaml_sink *sink, void *context,
                        struct err *err)
{
    /* YAML 1.1 lacks some of JSON: surrogate pairs, long keys, one value after another. */
    char first = text[strspn(text, " \t\r\n")];
    if (first != '{' && first != '[')
        return read_yaml(text, length, typed, sink, context, err);
    if (read_json(text, length, NULL, NULL, err))
        return read_json(text, length, sink, context, err);

    /* It may be YAML in flow style. If it is not that either, JSON's complaint is the better. */
    struct err as_yaml;
    return read_yaml(text, length, typed, NULL, NULL, &as_yaml) &&
           read_yaml(text, length, typed, sink, context, err);
}

bool yaml_read(const char *text, size_t length, yaml_sink *sink, void *context, struct err *err)
{
    return read_either(text, length, false, sink, context, err);
}

bool yaml_read_typed(const char *text, size_t length, yaml_sink *sink, void *context,
                     struct err *err)
{
    return read_either(text, length, true, sink, context, err);
}

/* The JSON reader agrees with jansson, and the splitter with the reader. */
#include "base/json.h"

#include <string.h>

#include "base/document.h"
#include "base/splitter.h"
#include "fuzz.h"

#define LIST_DEPTH 2

/* What jansson cannot hold, and our reader lets through on purpose. */
static bool is_known_leniency(const json_error_t *error)
{
    enum json_error_code code = json_error_code(error);
    return code == json_error_numeric_overflow || code == json_error_invalid_utf8 ||
           code == json_error_null_character || code == json_error_null_byte_in_key ||
           code == json_error_stack_overflow || strstr(error->text, "invalid Unicode");
}

static size_t depth_of(const struct value *value)
{
    size_t depth = 0;
    for (; value->parent; value = value_parent(value))
        depth++;
    return depth;
}

/* Returns the greatest depth. */
static size_t check_links(const struct value *root)
{
    size_t deepest = 0;
    for (const struct value *value = root; value < root + root->span; value++) {
        size_t count = 0, span = 1;
        VALUE_FOR_EACH (child, value) {
            CHECK(value_parent(child) == value && !child->key == (value->type == VALUE_ARRAY));
            count++;
            span += child->span;
        }
        CHECK(count == value_count(value) && span == value->span);
        deepest = depth_of(value) > deepest ? depth_of(value) : deepest;
    }
    return deepest;
}

static void compare_with_jansson(const struct buf *sample, const struct value *root)
{
    json_error_t error;
    json_t *expected = json_loadb(sample->bytes, sample->length, JSON_DECODE_ANY, &error);
    /* jansson overlooks a NUL after a number. */
    CHECK(root || !expected || strlen(sample->bytes) < sample->length);
    CHECK(!root || expected || is_known_leniency(&error));
    if (root && check_links(root) <= JSON_COPY_DEPTH_MAX && expected) {
        json_t *got = json_from_value(root);
        CHECK(json_equal(expected, got));
        json_decref(got);
    }
    json_decref(expected);
}

static bool keep_object(void *objects, const char *json, size_t length)
{
    return json_array_append_new(objects, json_stringn_nocheck(json, length)) == 0;
}

/* The objects, and last the envelope. */
static json_t *split(const struct buf *sample, size_t object_depth, size_t piece_bytes)
{
    struct splitter splitter = {object_depth, .bytes_max = sample->length};
    json_t *objects = json_array();
    for (size_t at = 0; at < sample->length; at += piece_bytes) {
        size_t left = sample->length - at;
        CHECK(splitter_feed(&splitter, sample->bytes + at, left < piece_bytes ? left : piece_bytes,
                            keep_object, objects));
    }
    keep_object(objects, buf_text(&splitter.envelope), splitter.envelope.length);
    splitter_free(&splitter);
    return objects;
}

static void check_objects(const struct value *root, size_t object_depth, const json_t *objects)
{
    struct document document = {0};
    struct err err;
    size_t count = 0;
    for (const struct value *value = root; value < root + root->span; value++) {
        if (value->type != VALUE_OBJECT || depth_of(value) != object_depth)
            continue;
        const char *text = json_string_value(json_array_get(objects, count++));
        CHECK(text);
        const struct value *alone = document_parse(&document, text, strlen(text), &err);
        CHECK(alone && alone->span == value->span);
    }
    CHECK(json_array_size(objects) == count + 1);
    document_free(&document);
}

static void check_splitter(const struct buf *sample, size_t object_depth, const struct value *root)
{
    json_t *at_once = split(sample, object_depth, sample->length);
    json_t *in_pieces = split(sample, object_depth, 1 + sample->length % 37);
    CHECK(json_equal(at_once, in_pieces));
    if (root)
        check_objects(root, object_depth, at_once);
    json_decref(at_once);
    json_decref(in_pieces);
}

void fuzz_json(const struct buf *sample)
{
    struct document document = {0};
    struct err err;
    const struct value *root = document_parse(&document, sample->bytes, sample->length, &err);
    if (!root)
        check_printable(err.text);
    compare_with_jansson(sample, root);
    check_dump(sample, root);
    check_splitter(sample, 0, root);
    check_splitter(sample, LIST_DEPTH, root);
    document_free(&document);
}

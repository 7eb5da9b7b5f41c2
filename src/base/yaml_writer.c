#include "base/yaml_writer.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "base/yaml_scalar.h"

#define NEVER_FOLD (-1)

static int append_piece(void *out, unsigned char *bytes, size_t length)
{
    buf_append(out, (const char *)bytes, length);
    return true;
}

/* The add functions return the new node's number in the document. */
static int add_tree(yaml_document_t *document, json_t *tree);

static int add_scalar(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    const yaml_char_t *bytes = (const yaml_char_t *)text;
    return yaml_document_add_scalar(document, NULL, bytes, (int)strlen(text), style);
}

/* libyaml adds quotes of its own where the syntax needs them. */
static int add_string(yaml_document_t *document, const char *text)
{
    if (yaml_scalar_needs_quotes(text))
        return add_scalar(document, text, YAML_DOUBLE_QUOTED_SCALAR_STYLE);
    bool has_lines = strchr(text, '\n') != NULL;
    return add_scalar(document, text,
                      has_lines ? YAML_LITERAL_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

static int add_sequence(yaml_document_t *document, json_t *array)
{
    int sequence = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    for (size_t i = 0; i < json_array_size(array); i++) {
        int item = add_tree(document, json_array_get(array, i));
        CHECK(yaml_document_append_sequence_item(document, sequence, item));
    }
    return sequence;
}

static int add_mapping(yaml_document_t *document, json_t *object)
{
    int mapping = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        int key = add_string(document, json_object_iter_key(at));
        int value = add_tree(document, json_object_iter_value(at));
        CHECK(yaml_document_append_mapping_pair(document, mapping, key, value));
    }
    return mapping;
}

static int add_tree(yaml_document_t *document, json_t *tree)
{
    if (json_is_object(tree))
        return add_mapping(document, tree);
    if (json_is_array(tree))
        return add_sequence(document, tree);
    if (json_is_string(tree))
        return add_string(document, json_string_value(tree));
    char *literal = json_to_text_new(json_incref(tree));
    int node = add_scalar(document, literal, YAML_PLAIN_SCALAR_STYLE);
    free(literal);
    return node;
}

void yaml_append_new(struct buf *out, json_t *tree)
{
    yaml_document_t document;
    CHECK(yaml_document_initialize(&document, NULL, NULL, NULL, true, true));
    add_tree(&document, tree);
    json_decref(tree);

    yaml_emitter_t emitter;
    CHECK(yaml_emitter_initialize(&emitter));
    yaml_emitter_set_output(&emitter, append_piece, out);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, NEVER_FOLD);
    CHECK(yaml_emitter_dump(&emitter, &document)); /* This deletes the document. */
    yaml_emitter_delete(&emitter);
}

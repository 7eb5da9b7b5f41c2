/* Our JSON reader, splitter and writer, with jansson as the judge. */
#include <limits.h>

#include "base/document.h"
#include "base/json.h"
#include "base/rng.h"
#include "base/splitter.h"
#include "support/test.h"

#define MUTANTS 200000

static const char sample[] =
    "{\"kind\":\"List\", \"items\": [{\"a\":[1,-2.5e+3,0,true,false,null],\"b\\\"}\":{}},\n"
    " {\"s\":\"\\\\\\/\\b\\n\\u00e9\\ud83d\\ude00 ]}\",\"n\":[[],[{\"x\":10}]]}],\"end\":\"{\"}";

static const struct value *parse(struct document *document, const char *text, struct err *err)
{
    return document_parse(document, text, strlen(text), err);
}

static void mutate(struct buf *text, struct rng *rng)
{
    static const char alphabet[] = "{}[]\",:\\ \n0123456789.eE+-untrf\x01";
    for (int64_t edits = rng_between(rng, 1, 3); edits > 0; edits--) {
        size_t at = rng_next(rng) % text->length;
        if (rng_next(rng) % 2) {
            text->bytes[at] = alphabet[rng_next(rng) % strlen(alphabet)];
        } else {
            memmove(text->bytes + at, text->bytes + at + 1, text->length - at);
            text->length--;
        }
    }
}

/* What jansson cannot hold, and our reader lets through on purpose. */
static bool is_known_leniency(const json_error_t *error)
{
    return json_error_code(error) == json_error_numeric_overflow ||
           strstr(error->text, "invalid Unicode") || strstr(error->text, "\\u0000");
}

TEST(mutated_json_reads_as_jansson_reads_it)
{
    struct document document = {0};
    struct buf text = {0};
    struct rng rng = {1};
    size_t accepted = 0;
    for (int i = 0; i < MUTANTS; i++) {
        buf_truncate(&text, 0);
        buf_append_text(&text, sample);
        mutate(&text, &rng);
        json_error_t error;
        struct err err;
        json_t *expected = json_loads(text.bytes, JSON_DECODE_ANY, &error);
        const struct value *root = parse(&document, text.bytes, &err);
        json_t *got = root ? json_from_value(root) : NULL;
        if (expected ? !json_equal(expected, got) : got && !is_known_leniency(&error))
            fail_msg("the readers differ on %s", text.bytes);
        accepted += expected != NULL;
        json_decref(expected);
        json_decref(got);
    }
    assert_in_range(accepted, MUTANTS / 50, MUTANTS / 2);
    document_free(&document);
    buf_free(&text);
}

TEST(a_tree_is_written_as_jansson_writes_it)
{
    char ascii[SCHAR_MAX + 1];
    for (size_t i = 0; i < sizeof ascii; i++)
        ascii[i] = (char)i;
    json_t *tree = json_loads(sample, 0, NULL);
    assert_int_equal(json_object_setn_new(tree, ascii, sizeof ascii, json_string("")), 0);
    assert_int_equal(json_object_set_new(tree, "", json_stringn(ascii, sizeof ascii)), 0);
    char *expected = json_dumps(tree, JSON_COMPACT);

    char *text = json_to_text_new(tree);

    assert_string_equal(text, expected);
    free(text);
    free(expected);
}

TEST(no_value_that_a_tenant_can_store_breaks_the_reader)
{
    struct buf text = {0};
    buf_append_text(&text, "{\"deep\":");
    for (int i = 0; i < 200000; i++)
        buf_append_text(&text, i < 100000 ? "[" : "]");
    buf_append_text(&text, ",\"odd\":\"a\\u0000b\\ud800c\xff\"}");
    struct document document = {0};
    struct err err;
    assert_string_equal(value_get_text(parse(&document, text.bytes, &err), "odd"),
                        "a\uFFFDb\uFFFDc\xff");
    document_free(&document);
    buf_free(&text);
}

TEST(a_syntax_error_names_its_place)
{
    struct document document = {0};
    struct err err;
    assert_null(parse(&document, "{\n  \"a\": 1\n  \"b\": 2}", &err));
    assert_string_equal(err.text, "line 3, column 3: expected a comma or } in JSON");
    document_free(&document);
}

static bool collect(void *context, const char *json, size_t length)
{
    buf_printf(context, "<%.*s>", (int)length, json);
    return true;
}

TEST(a_list_splits_alike_in_pieces_of_any_size)
{
    for (size_t size = 1; size < sizeof sample; size++) {
        struct splitter splitter = {.object_depth = 2, .bytes_max = sizeof sample};
        struct buf items = {0};
        for (size_t at = 0; at < strlen(sample); at += size)
            assert_true(
                splitter_feed(&splitter, sample + at, strnlen(sample + at, size), collect, &items));
        assert_string_equal(
            items.bytes,
            "<{\"a\":[1,-2.5e+3,0,true,false,null],\"b\\\"}\":{}}>"
            "<{\"s\":\"\\\\\\/\\b\\n\\u00e9\\ud83d\\ude00 ]}\",\"n\":[[],[{\"x\":10}]]}>");
        assert_string_equal(splitter.envelope.bytes,
                            "{\"kind\":\"List\", \"items\": [0,\n 0],\"end\":\"{\"}");
        splitter_free(&splitter);
        buf_free(&items);
    }
}

TEST(an_endless_object_ends_the_stream)
{
    struct splitter splitter = {.bytes_max = 8};
    assert_true(splitter_feed(&splitter, "{\"a\":", 5, collect, NULL));
    assert_false(splitter_feed(&splitter, "\"long", 5, collect, NULL));
    splitter_free(&splitter);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mutated_json_reads_as_jansson_reads_it),
        cmocka_unit_test(a_tree_is_written_as_jansson_writes_it),
        cmocka_unit_test(no_value_that_a_tenant_can_store_breaks_the_reader),
        cmocka_unit_test(a_syntax_error_names_its_place),
        cmocka_unit_test(a_list_splits_alike_in_pieces_of_any_size),
        cmocka_unit_test(an_endless_object_ends_the_stream),
    };
    return RUN_TESTS(tests, argc, argv);
}

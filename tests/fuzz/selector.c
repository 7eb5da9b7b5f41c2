/* A label selector reads the same once it is written out again. */
#include "dialect/selector_text.h"
#include "fuzz.h"

static void append_requirement(struct buf *out, const struct requirement *requirement)
{
    static const char *const forms[][3] = {
        [MATCH_IN] = {"", " in (", ")"}, [MATCH_NOT_IN] = {"", " notin (", ")"},
        [MATCH_EXISTS] = {"", "", ""},   [MATCH_DOES_NOT_EXIST] = {"!", "", ""},
        [MATCH_GREATER] = {"", ">", ""}, [MATCH_LESS] = {"", "<", ""},
    };
    const char *const *form = forms[requirement->match];
    buf_printf(out, "%s%s%s", form[0], requirement->key, form[1]);
    for (size_t i = 0; i < requirement->values.count; i++)
        buf_printf(out, "%s%s", i ? "," : "", requirement->values.items[i]);
    buf_append_text(out, form[2]);
}

static bool write_again(const char *text, struct buf *out)
{
    struct arena arena = {0};
    struct selector selector;
    struct err err;
    bool is_valid = selector_parse(text, &arena, &selector, &err);
    if (!is_valid)
        check_printable(err.text);
    for (size_t i = 0; is_valid && i < selector.count; i++) {
        buf_separate(out, ",");
        append_requirement(out, &selector.items[i]);
    }
    arena_free(&arena);
    return is_valid;
}

void check_selector(const char *text)
{
    struct buf once = {0}, twice = {0};
    if (write_again(text, &once))
        CHECK(write_again(buf_text(&once), &twice) &&
              text_equal(buf_text(&once), buf_text(&twice)));
    buf_free(&once);
    buf_free(&twice);
}

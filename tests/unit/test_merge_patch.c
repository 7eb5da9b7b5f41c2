/* The patches by which statuses are written. */
#include "base/merge_patch.h"
#include "base/text.h"
#include "support/test.h"

/* With single quotes for double. NULL gives NULL. */
static json_t *parse(const char *text)
{
    char copy[128] = {0};
    for (size_t i = 0; text && text[i]; i++)
        copy[i] = (char)(text[i] == '\'' ? '"' : text[i]);
    json_t *value = json_loads(copy, 0, NULL);
    assert_true(value || !text);
    return value;
}

TEST(a_patch_holds_just_what_differs)
{
    static const struct {
        const char *from, *to, *patch;
    } rows[] = {
        {"{}", "{}", NULL},
        {"{'a':{'b':[1]},'c':2}", "{'c':2,'a':{'b':[1]}}", NULL},
        {"{'a':null}", "{'b':null}", NULL},
        {"{'a':1,'b':2}", "{'a':1,'b':3,'c':false}", "{'b':3,'c':false}"},
        {"{'a':1,'b':2}", "{'b':null}", "{'a':null,'b':null}"},
        {"{'a':{'b':1,'c':2,'d':3}}", "{'a':{'b':1,'c':0}}", "{'a':{'c':0,'d':null}}"},
        {"{'a':{'b':1}}", "{'a':{}}", "{'a':{'b':null}}"},
        {"{}", "{'a':{}}", "{'a':{}}"},
        {"{'a':[{'b':1},2]}", "{'a':[{'b':1}]}", "{'a':[{'b':1}]}"},
        {"{'a':1,'b':{'c':1}}", "{'a':{'c':1},'b':'1'}", "{'a':{'c':1},'b':'1'}"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        json_t *from = parse(rows[i].from);
        json_t *to = parse(rows[i].to);
        json_t *expected = parse(rows[i].patch);
        json_t *patch = merge_patch_between(from, to);
        if (expected ? !json_equal(patch, expected) : patch != NULL)
            fail_msg("from %s to %s", rows[i].from, rows[i].to);
        json_decref(from);
        json_decref(to);
        json_decref(expected);
        json_decref(patch);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_patch_holds_just_what_differs)};
    return RUN_TESTS(tests, argc, argv);
}

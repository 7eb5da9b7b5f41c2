#include "base/csv.h"
#include "support/test.h"

/* Each row as "name=count/note ", or the first error. */
static void read_table(const char *content, struct buf *out)
{
    static const char *const required[] = {"name", "count"};
    struct buf text = {0};
    struct csv csv;
    struct err err;
    buf_append_text(&text, content);
    bool ok = csv_begin(&csv, "t.csv", &text, STRINGS_OF(required), &err);
    for (enum csv_step step; ok && (step = csv_next(&csv, &err)) != CSV_END;) {
        int64_t count;
        ok = step == CSV_ROW && csv_integer(&csv, "count", 0, 5000, &count, &err);
        if (ok)
            buf_printf(out, "%s=%d/%s ", csv_text(&csv, "name"), (int)count,
                       csv_text(&csv, "note"));
    }
    if (!ok) {
        buf_truncate(out, 0);
        buf_append_text(out, err.text);
    }
    csv_free(&csv);
    buf_free(&text);
}

static void expect(const char *content, const char *expected)
{
    struct buf out = {0};
    read_table(content, &out);
    assert_string_equal(buf_text(&out), expected);
    buf_free(&out);
}

TEST(a_table_reads_the_same_however_it_was_saved)
{
    static const char *const spellings[] = {
        "name,count\na,1\nb,20\n",
        "name,count\r\na,1\r\nb,20",
        "name,count\ra,1\rb,20\r",
        "name;count\na;1,0\nb;20,00\n",
        "name\tcount\na\t1\nb\t20.0\n",
        "name;count;other\na;1;x,count,name\nb;20\n",
        "sep=;\nA title, with a comma\n\nname;count\na;1\nb;20\n",
        "\"name\",\"count\"\n\"a\",\"1\"\n\"b\", \"20\"\n",
        "other, COUNT ,Name,\nx, 1 ,a\xC2\xA0,\ny,20,b,,,\n",
        "name,count,note\n\na,1\n,,\n  \nname,count,note\nb,20,\n\n",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        expect(spellings[i], "a=1/ b=20/ ");
}

TEST(quotes_keep_separators_quotes_and_line_ends)
{
    expect("name,count,note\r\n\"a,\"\"b\"\"\",1,\"x\r\ny\"\r\n", "a,\"b\"=1/x\ny ");
}

TEST(an_error_names_the_file_row_column_and_value)
{
    static const char *const rows[][2] = {
        {"", "t.csv: no row has the headings name, count"},
        {"x\nname;cuont\n", "t.csv: row 2 has no column count; these are needed: name, count"},
        {"name,count,Count\n", "t.csv: row 1 has the column count twice"},
        {"name,count\n\"a\nb\",1\nc,1.5\n",
         "t.csv: row 4, column count: \"1.5\" is not a whole number in plain digits"},
        {"name;count\na;1.000\n",
         "t.csv: row 2, column count: \"1.000\" is not a whole number in plain digits"},
        {"name,count\na\n",
         "t.csv: row 2, column count: \"\" is not a whole number in plain digits"},
        {"name,count\na,-1\n", "t.csv: row 2, column count: \"-1\" is not from 0 to 5000"},
        {"name,count\na,1,000\n", "t.csv: row 2 has 3 cells, but there are 2 headings"},
        {"name,count\n\"a,1\nb,2\n", "t.csv: row 2 has a quote that is never closed"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect(rows[i][0], rows[i][1]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_reads_the_same_however_it_was_saved),
        cmocka_unit_test(quotes_keep_separators_quotes_and_line_ends),
        cmocka_unit_test(an_error_names_the_file_row_column_and_value),
    };
    return RUN_TESTS(tests, argc, argv);
}

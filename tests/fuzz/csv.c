/* A table reads the same once it is saved again with other separators, quotes and line ends. */
#include "base/csv.h"

#include "base/file.h"
#include "fuzz.h"

static const char *columns[] = {"name", "count"};

static void append_cell(struct buf *out, const char *cell, const char *end)
{
    buf_append_text(out, "\"");
    for (; *cell; cell++) {
        buf_append(out, cell, 1);
        if (*cell == '"')
            buf_append(out, cell, 1);
    }
    buf_printf(out, "\"%s", end);
}

/* Appends the two columns in the other order. A number keeps each row from being passed over. */
static bool save_again(const struct buf *text, struct buf *out)
{
    struct csv csv;
    struct err err;
    int64_t count;
    bool has_headings = csv_begin(&csv, "sample", text, STRINGS_OF(columns), &err);
    enum csv_step step = has_headings ? CSV_ROW : CSV_FAILED;
    buf_append_text(out, "A title\r\n\r\nrow;count;name\r\n");
    while (step == CSV_ROW && (step = csv_next(&csv, &err)) == CSV_ROW) {
        buf_append_text(out, "1;");
        append_cell(out, csv_text(&csv, "count"), ";");
        append_cell(out, csv_text(&csv, "name"), "\r\n");
        if (csv_integer(&csv, "count", 0, INT32_MAX, &count, &err))
            CHECK(count >= 0 && count <= INT32_MAX);
        else
            check_printable(err.text);
    }
    if (step == CSV_FAILED)
        check_printable(err.text);
    csv_free(&csv);
    return step == CSV_END;
}

void fuzz_csv(const struct buf *sample)
{
    struct buf text = {0}, once = {0}, twice = {0};
    struct err err;
    if (file_read_text(save_sample(sample), &text, &err) && save_again(&text, &once))
        CHECK(save_again(&once, &twice) && text_equal(once.bytes, twice.bytes));
    check_trace(sample);
    buf_free(&text);
    buf_free(&once);
    buf_free(&twice);
}

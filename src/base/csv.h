/*
 * Tables with a heading row, as programs and spreadsheets save them: with commas, semicolons or
 * tabs, any line ends, quotes, titles above the headings, and blank rows. Columns are found by
 * name, so their order does not matter. file_read_text() deals with encodings.
 */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "base/text.h"
#include "base/vec.h"

/* All zero can be freed. */
struct csv {
    const char *name;       /* Of the file, for errors. Borrowed, like the text. */
    const char *next, *end; /* What is still to be read. */
    char separator;
    size_t row, next_row; /* Lines of the file, from 1. */

    struct arena arena;
    struct strings headings;
    struct buf cell_text;    /* The current row's cells, each with its NUL. */
    VEC(size_t) cell_starts; /* Into that. */
};

enum csv_step {
    CSV_ROW,
    CSV_END,
    CSV_FAILED,
};

/* Finds the first row that has all the `required` headings, in any case. Free it either way. */
bool csv_begin(struct csv *csv, const char *name, const struct buf *text, struct strings required,
               struct err *err);
void csv_free(struct csv *csv);

/* Moves to the next row that is neither blank nor a repeat of the headings. */
enum csv_step csv_next(struct csv *csv, struct err *err);

/* The current row's cell, trimmed; empty if there is none. It lasts until the next row. */
const char *csv_text(const struct csv *csv, const char *column);

/* An empty cell is an error too. */
bool csv_integer(const struct csv *csv, const char *column, int64_t least, int64_t most,
                 int64_t *out, struct err *err);

/* Names the file, row, column and value, and then the complaint. Returns false. */
bool csv_complain(const struct csv *csv, const char *column, struct err *err, const char *format,
                  ...) PRINTF_LIKE(4);

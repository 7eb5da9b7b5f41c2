/* Text in aligned columns. Add the cells of a row, then end it. All zero is an empty table. */
#pragma once

#include "base/buf.h"
#include "base/text.h"
#include "base/vec.h"

struct table_cell {
    char *text;
    size_t column, width;
};

struct table {
    VEC(struct table_cell) cells; /* Row after row. */
    VEC(size_t) widths;           /* Of the columns. */
    size_t next_column, row_count;
};

/*
 * `text` may be anyone's, for it is copied and made printable. An empty one or NULL shows as "-",
 * so that awk counts the same columns in every row.
 */
void table_add(struct table *table, const char *text);
void table_add_number(struct table *table, int64_t number);
void table_add_all(struct table *table, struct strings texts);
void table_end_row(struct table *table);

void table_write(const struct table *table, const char *indent, struct buf *out);
void table_free(struct table *table);

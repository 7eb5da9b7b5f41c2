#include "view/table.h"

#include <inttypes.h>

#define GUTTER 3

static size_t count_characters(const char *printable)
{
    size_t count = 0;
    for (const char *at = printable; *at; at += utf8_length(at))
        count++;
    return count;
}

void table_add(struct table *table, const char *text)
{
    struct buf printable = {0};
    buf_append_printable(&printable, text_or(text, "-"));
    size_t width = count_characters(buf_text(&printable));
    size_t column = table->next_column++;
    VEC_PUSH(&table->cells, (struct table_cell){buf_take(&printable), column, width});
    if (column == table->widths.count)
        VEC_PUSH(&table->widths, width);
    else if (width > table->widths.items[column])
        table->widths.items[column] = width;
}

void table_add_number(struct table *table, int64_t number)
{
    char *text = text_printf("%" PRId64, number);
    table_add(table, text);
    free(text);
}

void table_add_all(struct table *table, struct strings texts)
{
    for (size_t i = 0; i < texts.count; i++)
        table_add(table, texts.items[i]);
}

void table_end_row(struct table *table)
{
    table->next_column = 0;
    table->row_count++;
}

void table_write(const struct table *table, const char *indent, struct buf *out)
{
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct table_cell *cell = &table->cells.items[i];
        bool ends_row = i + 1 == table->cells.count || cell[1].column == 0;
        size_t padding = table->widths.items[cell->column] - cell->width + GUTTER;
        buf_printf(out, "%s%s", cell->column == 0 ? indent : "", cell->text);
        if (ends_row)
            buf_append_text(out, "\n");
        else
            buf_printf(out, "%*s", (int)padding, "");
    }
}

void table_free(struct table *table)
{
    for (size_t i = 0; i < table->cells.count; i++)
        free(table->cells.items[i].text);
    VEC_FREE(&table->cells);
    VEC_FREE(&table->widths);
}

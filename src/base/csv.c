#include "base/csv.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define SEPARATORS ",;\t"
#define TITLE_ROWS_MAX 100
#define NO_BREAK_SPACE "\xC2\xA0"
#define THOUSANDS_DIGITS 3

static const char *cell_at(const struct csv *csv, size_t index)
{
    return index < csv->cell_starts.count ? csv->cell_text.bytes + csv->cell_starts.items[index]
                                          : "";
}

static bool at(const struct csv *csv, char byte)
{
    return csv->next < csv->end && *csv->next == byte;
}

static bool skip(struct csv *csv, char byte)
{
    bool found = at(csv, byte);
    csv->next += found;
    return found;
}

static bool skip_line_end(struct csv *csv)
{
    bool has_return = skip(csv, '\r');
    bool found = skip(csv, '\n') || has_return;
    csv->next_row += found;
    return found;
}

static bool at_cell_end(const struct csv *csv)
{
    return csv->next == csv->end || at(csv, csv->separator) || at(csv, '\r') || at(csv, '\n');
}

/* The length of the space that `text` starts with, or 0. */
static size_t space_length(const char *text)
{
    if (*text == ' ' || *text == '\t')
        return 1;
    return text_starts_with(text, NO_BREAK_SPACE) ? strlen(NO_BREAK_SPACE) : 0;
}

/* Trims and ends the cell that is last in the row's text. */
static void close_cell(struct csv *csv, size_t start)
{
    const char *text = buf_text(&csv->cell_text);
    while (space_length(text + start))
        start += space_length(text + start);
    size_t end = start;
    for (size_t i = start; i < csv->cell_text.length;) {
        size_t space = space_length(text + i);
        i += space ? space : 1;
        end = space ? end : i;
    }
    buf_truncate(&csv->cell_text, end);
    buf_append(&csv->cell_text, "", 1);
    VEC_PUSH(&csv->cell_starts, start);
}

/* Returns false if the quote is never closed. */
static bool read_quoted(struct csv *csv)
{
    while (csv->next < csv->end) {
        if (skip(csv, '"') && !at(csv, '"'))
            return true;
        if (skip_line_end(csv))
            buf_append_text(&csv->cell_text, "\n");
        else
            buf_append(&csv->cell_text, csv->next++, 1);
    }
    return false;
}

static bool read_cell(struct csv *csv)
{
    size_t start = csv->cell_text.length;
    while (at(csv, ' '))
        csv->next++;
    bool is_closed = !skip(csv, '"') || read_quoted(csv);
    const char *rest = csv->next;
    while (!at_cell_end(csv))
        csv->next++;
    buf_append(&csv->cell_text, rest, (size_t)(csv->next - rest));
    close_cell(csv, start);
    return is_closed;
}

static bool read_row(struct csv *csv)
{
    buf_truncate(&csv->cell_text, 0);
    csv->cell_starts.count = 0;
    csv->row = csv->next_row;
    do {
        if (!read_cell(csv))
            return false;
    } while (skip(csv, csv->separator));
    skip_line_end(csv);
    return true;
}

/* Whether the current row has nothing in the cells from `first` on. */
static bool is_blank_from(const struct csv *csv, size_t first)
{
    for (size_t i = first; i < csv->cell_starts.count; i++) {
        if (*cell_at(csv, i))
            return false;
    }
    return true;
}

static size_t count_cells_like(const struct csv *csv, const char *text)
{
    size_t count = 0;
    for (size_t i = 0; i < csv->cell_starts.count; i++)
        count += strcasecmp(cell_at(csv, i), text) == 0;
    return count;
}

/* The row that came nearest to being the headings. */
struct near_miss {
    size_t row, found;
    const char *lacking;
};

static bool has_headings(const struct csv *csv, struct strings required, struct near_miss *nearest)
{
    struct near_miss miss = {.row = csv->row};
    for (size_t i = 0; i < required.count; i++) {
        if (count_cells_like(csv, required.items[i]))
            miss.found++;
        else if (!miss.lacking)
            miss.lacking = required.items[i];
    }
    if (miss.found > nearest->found)
        *nearest = miss;
    return !miss.lacking;
}

/* Reads from the top to the first row that has the headings, if that is not after `last_row`. */
static bool seek_headings(struct csv *csv, const char *top, size_t last_row,
                          struct strings required, struct near_miss *nearest)
{
    csv->next = top;
    csv->next_row = 1;
    while (csv->next < csv->end && csv->next_row <= last_row && read_row(csv)) {
        if (has_headings(csv, required, nearest))
            return true;
    }
    return false;
}

/* The separator is the one under which the earliest row has the headings. */
static bool find_headings(struct csv *csv, struct strings required, struct near_miss *nearest)
{
    const char *top = csv->next;
    size_t earliest = TITLE_ROWS_MAX + 1;
    char best = '\0';
    for (const char *separator = SEPARATORS; *separator; separator++) {
        csv->separator = *separator;
        if (seek_headings(csv, top, earliest - 1, required, nearest)) {
            earliest = csv->row;
            best = *separator;
        }
    }
    csv->separator = best;
    return best && seek_headings(csv, top, earliest, required, nearest);
}

static bool lacks_headings(const struct csv *csv, struct strings required, struct near_miss nearest,
                           struct err *err)
{
    struct buf names = {0};
    for (size_t i = 0; i < required.count; i++) {
        buf_separate(&names, ", ");
        buf_append_text(&names, required.items[i]);
    }
    if (nearest.found)
        err_set(err, "%s: row %zu has no column %s; these are needed: %s", csv->name, nearest.row,
                nearest.lacking, buf_text(&names));
    else
        err_set(err, "%s: no row has the headings %s", csv->name, buf_text(&names));
    buf_free(&names);
    return false;
}

static size_t column_index(const struct csv *csv, const char *column)
{
    size_t index = 0;
    while (index < csv->headings.count && strcasecmp(csv->headings.items[index], column) != 0)
        index++;
    return index;
}

bool csv_begin(struct csv *csv, const char *name, const struct buf *text, struct strings required,
               struct err *err)
{
    *csv = (struct csv){name, buf_text(text), .end = buf_text(text) + text->length};
    struct near_miss nearest = {0};
    if (strlen(buf_text(text)) != text->length)
        return err_set(err, "%s: the file is not text; save it as CSV", name);
    if (!find_headings(csv, required, &nearest))
        return lacks_headings(csv, required, nearest, err);
    for (size_t i = 0; i < required.count; i++) {
        if (count_cells_like(csv, required.items[i]) > 1)
            return err_set(err, "%s: row %zu has the column %s twice", name, csv->row,
                           required.items[i]);
    }
    csv->headings.items = arena_alloc(&csv->arena, csv->cell_starts.count, sizeof(const char *));
    for (size_t i = 0; i < csv->cell_starts.count; i++)
        csv->headings.items[csv->headings.count++] = arena_strdup(&csv->arena, cell_at(csv, i));
    return true;
}

void csv_free(struct csv *csv)
{
    arena_free(&csv->arena);
    buf_free(&csv->cell_text);
    VEC_FREE(&csv->cell_starts);
}

/* As in files that were joined with cat. */
static bool repeats_headings(const struct csv *csv)
{
    for (size_t i = 0; i < csv->headings.count; i++) {
        if (strcasecmp(cell_at(csv, i), csv->headings.items[i]) != 0)
            return false;
    }
    return true;
}

enum csv_step csv_next(struct csv *csv, struct err *err)
{
    while (csv->next < csv->end) {
        if (!read_row(csv)) {
            err_set(err, "%s: row %zu has a quote that is never closed", csv->name, csv->row);
            return CSV_FAILED;
        }
        if (!is_blank_from(csv, csv->headings.count)) {
            err_set(err, "%s: row %zu has %zu cells, but there are %zu headings", csv->name,
                    csv->row, csv->cell_starts.count, csv->headings.count);
            return CSV_FAILED;
        }
        if (!is_blank_from(csv, 0) && !repeats_headings(csv))
            return CSV_ROW;
    }
    return CSV_END;
}

const char *csv_text(const struct csv *csv, const char *column)
{
    return cell_at(csv, column_index(csv, column));
}

/* A whole number may have been saved as 12.0 or 12,00. With three zeros it may mean thousands. */
static bool read_whole_number(const char *text, int64_t *out)
{
    size_t length = strcspn(text, ".,");
    const char *decimals = text[length] ? text + length + 1 : "";
    size_t zeros = strspn(decimals, "0");
    char digits[sizeof "-9223372036854775808"] = {0};
    if (decimals[zeros] || zeros == THOUSANDS_DIGITS || length >= sizeof digits)
        return false;
    memcpy(digits, text, length);
    return text_to_int(digits, out);
}

bool csv_integer(const struct csv *csv, const char *column, int64_t least, int64_t most,
                 int64_t *out, struct err *err)
{
    if (!read_whole_number(csv_text(csv, column), out))
        return csv_complain(csv, column, err, "is not a whole number in plain digits");
    return (*out >= least && *out <= most) ||
           csv_complain(csv, column, err, "is not from %" PRId64 " to %" PRId64, least, most);
}

bool csv_complain(const struct csv *csv, const char *column, struct err *err, const char *format,
                  ...)
{
    struct buf complaint = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&complaint, format, arguments);
    va_end(arguments);
    err_set(err, "%s: row %zu, column %s: %s %s", csv->name, csv->row, column,
            text_excerpt(csv_text(csv, column)).text, buf_text(&complaint));
    buf_free(&complaint);
    return false;
}

#include "view/screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"

#define WIDTH_MIN 40
#define WRAP_WIDTH_MAX 120 /* Longer lines of prose are hard to follow. */
#define WRAP_ROOM_MIN 12
#define MARGIN_MIN 2

static const char *const tone_codes[] = {
    [TONE_FAINT] = "2",    [TONE_STRONG] = "1", [TONE_GOOD] = "32",
    [TONE_WARNING] = "33", [TONE_BAD] = "31",   [TONE_BAR] = "36",
};

static bool locale_is_utf8(void)
{
    const char *name = text_or(getenv("LC_ALL"), text_or(getenv("LC_CTYPE"), getenv("LANG")));
    return name && (strcasestr(name, "utf-8") || strcasestr(name, "utf8"));
}

struct screen screen_of_output(void)
{
    struct screen screen = {SCREEN_UNBOUNDED, SCREEN_UNBOUNDED, .has_unicode = locale_is_utf8()};
    struct winsize size = {0};
    int64_t columns = 0;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row)
        screen.height = size.ws_row;
    if (!text_to_int(getenv("COLUMNS"), &columns) || columns <= 0)
        columns = size.ws_col;
    if (columns)
        screen.width = (size_t)min64(max64(columns, WIDTH_MIN), INT32_MAX);
    screen.has_cursor = isatty(STDOUT_FILENO) && !text_equal(getenv("TERM"), "dumb");
    screen.has_colour = screen.has_cursor && text_empty(getenv("NO_COLOR"));
    return screen;
}

/* The bytes of the first `columns` characters of printable text, or of all if it has fewer. */
static size_t bytes_of(const char *text, size_t columns)
{
    size_t length = 0;
    for (; columns && text[length]; columns--)
        length += utf8_length(text + length);
    return length;
}

static size_t columns_of(const char *text, size_t length)
{
    size_t columns = 0;
    for (size_t at = 0; at < length; at += utf8_length(text + at))
        columns++;
    return columns;
}

static char *printable(const char *text)
{
    struct buf safe = {0};
    buf_append_printable(&safe, text);
    return buf_take(&safe);
}

static char *format_printable(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));

static char *format_printable(const char *format, va_list arguments)
{
    struct buf text = {0};
    buf_vprintf(&text, format, arguments);
    char *safe = printable(buf_text(&text));
    buf_free(&text);
    return safe;
}

size_t text_columns(const char *text)
{
    char *safe = printable(text);
    size_t columns = columns_of(safe, strlen(safe));
    free(safe);
    return columns;
}

static size_t room_before(const struct screen *screen, size_t edge)
{
    return edge > screen->column ? edge - screen->column : 0;
}

static void emit(struct screen *screen, enum tone tone, const char *text, size_t length)
{
    if (!length)
        return;
    const char *code = screen->has_colour ? tone_codes[tone] : NULL;
    buf_printf(&screen->out, "%*s", (int)screen->gap, "");
    screen->gap = 0;
    if (code)
        buf_printf(&screen->out, "\033[%sm", code);
    buf_append(&screen->out, text, length);
    if (code)
        buf_append_text(&screen->out, "\033[0m");
    screen->column += columns_of(text, length);
}

static void emit_within(struct screen *screen, enum tone tone, const char *text, size_t columns)
{
    const char *mark = screen->has_unicode ? "…" : "~";
    if (!text[bytes_of(text, columns)]) {
        emit(screen, tone, text, strlen(text));
    } else if (columns) {
        emit(screen, tone, text, bytes_of(text, columns - 1));
        emit(screen, tone, mark, strlen(mark));
    }
}

void screen_skip(struct screen *screen, size_t columns)
{
    screen->column += columns;
    screen->gap += columns;
}

void screen_move_to(struct screen *screen, size_t column)
{
    screen_skip(screen, room_before(screen, column));
}

void screen_end_line(struct screen *screen)
{
    buf_append_text(&screen->out, "\n");
    screen->column = screen->gap = 0;
}

static void break_line(struct screen *screen, size_t indent)
{
    screen_end_line(screen);
    screen_skip(screen, indent);
}

void screen_put(struct screen *screen, enum tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_printable(format, arguments);
    va_end(arguments);
    emit_within(screen, tone, text, room_before(screen, screen->width));
    free(text);
}

/* The bytes of as many words as fit, or of the start of one that fills the line alone. */
static size_t line_of(const char *text, size_t columns)
{
    size_t most = bytes_of(text, columns);
    size_t length = most;
    while (text[most] && length && text[length] != ' ')
        length--;
    return length ? length : most;
}

/* Figures in brackets read best on one line. */
static size_t before_bracket(const char *text, size_t length, size_t columns)
{
    const char *open = memrchr(text, '(', length);
    const char *close = open ? strchr(open, ')') : NULL;
    bool is_split = close && close >= text + length && open > text && open[-1] == ' ';
    return is_split && (size_t)(close - open) < columns ? (size_t)(open - 1 - text) : length;
}

void screen_wrap(struct screen *screen, enum tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_printable(format, arguments);
    va_end(arguments);
    bool is_wide = screen->width > WRAP_WIDTH_MAX && screen->width != SCREEN_UNBOUNDED;
    size_t edge = is_wide ? WRAP_WIDTH_MAX : screen->width;
    if (room_before(screen, edge) < WRAP_ROOM_MIN)
        break_line(screen, edge - WRAP_ROOM_MIN);
    size_t indent = screen->column;
    for (const char *rest = text; *rest;) {
        size_t length = before_bracket(rest, line_of(rest, edge - indent), edge - indent);
        emit(screen, tone, rest, length);
        rest += length + strspn(rest + length, " ");
        if (*rest)
            break_line(screen, indent);
    }
    free(text);
}

/* Starts a line for an item, as near to `indent` as leaves it whole. */
static void make_room(struct screen *screen, size_t indent, size_t columns)
{
    size_t latest = columns + MARGIN_MIN <= screen->width ? screen->width - columns : MARGIN_MIN;
    if (screen->column > screen->gap)
        screen_end_line(screen);
    screen->column = screen->gap = indent < latest ? indent : latest;
}

void screen_item(struct screen *screen, size_t indent, const char *separator, enum tone tone,
                 const char *text)
{
    size_t columns = text_columns(text);
    bool follows_text = screen->column && screen->column >= indent && !screen->gap;
    screen_move_to(screen, indent);
    if ((follows_text ? strlen(separator) : 0) + columns > room_before(screen, screen->width))
        make_room(screen, indent, columns);
    else if (follows_text)
        emit(screen, TONE_PLAIN, separator, strlen(separator));
    if (columns > room_before(screen, screen->width) && strchr(text, ' '))
        screen_wrap(screen, tone, "%s", text);
    else
        screen_put(screen, tone, "%s", text);
}

void screen_command(struct screen *screen, const char *command)
{
    char *text = printable(command);
    emit(screen, TONE_BAR, text, strlen(text));
    free(text);
}

void screen_cell(struct screen *screen, enum tone tone, size_t width, const char *text)
{
    size_t end = screen->column + width;
    char *safe = printable(text);
    emit_within(screen, tone, safe, room_before(screen, end < screen->width ? end : screen->width));
    screen_move_to(screen, end);
    free(safe);
}

static void emit_run(struct screen *screen, enum tone tone, const char *glyph, size_t count)
{
    struct buf run = {0};
    for (size_t i = 0; i < count && i < room_before(screen, screen->width); i++)
        buf_append_text(&run, glyph);
    emit(screen, tone, buf_text(&run), run.length);
    buf_free(&run);
}

void screen_bar(struct screen *screen, size_t width, int64_t used, int64_t capacity)
{
    size_t filled = used > 0 ? width : 0;
    if (used > 0 && used < capacity) {
        double nearest = (double)used / (double)capacity * (double)width + 0.5;
        filled = (size_t)max64(1, min64((int64_t)nearest, (int64_t)width - 1));
    }
    emit_run(screen, used > capacity ? TONE_BAD : TONE_BAR, screen->has_unicode ? "█" : "#",
             filled);
    emit_run(screen, TONE_FAINT, screen->has_unicode ? "░" : ".", width - filled);
}

void screen_fit_height(struct screen *screen)
{
    const char *text = buf_text(&screen->out);
    size_t lines = 0;
    size_t kept_bytes = 0;
    for (const char *end = text; (end = strchr(end, '\n')); end++) {
        if (++lines + 1 < screen->height)
            kept_bytes = (size_t)(end + 1 - text);
    }
    if (lines < screen->height)
        return;
    buf_truncate(&screen->out, kept_bytes);
    screen_put(screen, TONE_FAINT, "%zu more lines do not fit", lines + 2 - screen->height);
    screen_end_line(screen);
}

/*
 * Lines of text that suit where they go: no wider than the terminal, and in colour and block
 * characters only where those work. Any text may be put, for it is made printable.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buf.h"

#define SCREEN_UNBOUNDED ((size_t)INT32_MAX)

enum tone {
    TONE_PLAIN,
    TONE_FAINT,
    TONE_STRONG,
    TONE_GOOD,
    TONE_WARNING,
    TONE_BAD,
    TONE_BAR,
};

struct screen {
    size_t width, height; /* In characters, or SCREEN_UNBOUNDED, as for a pipe. */
    bool has_cursor;      /* It is a terminal, on which a page can be drawn anew. */
    bool has_colour, has_unicode;
    struct buf out;
    size_t column; /* Of the next character. */
    size_t gap;    /* The spaces before that, which are written only if something follows. */
};

/* An empty one for standard output, by COLUMNS, NO_COLOR, TERM and the locale. Free its `out`. */
struct screen screen_of_output(void);

/* What does not fit the line is cut off. */
void screen_put(struct screen *screen, enum tone tone, const char *format, ...) PRINTF_LIKE(3);

/* What does not fit goes on below, under the first word. */
void screen_wrap(struct screen *screen, enum tone tone, const char *format, ...) PRINTF_LIKE(3);

/* One item of a list, after `separator` or else on the next line: at `indent`, or further left if
 * that keeps it whole. */
void screen_item(struct screen *screen, size_t indent, const char *separator, enum tone tone,
                 const char *text);

/* Never cut or wrapped, so that it can be pasted. */
void screen_command(struct screen *screen, const char *command);

/* Fills exactly `width` columns. */
void screen_cell(struct screen *screen, enum tone tone, size_t width, const char *text);

/* Neither empty nor full unless `used` is. */
void screen_bar(struct screen *screen, size_t width, int64_t used, int64_t capacity);

void screen_move_to(struct screen *screen, size_t column); /* Unless it is beyond that. */
void screen_skip(struct screen *screen, size_t columns);
void screen_end_line(struct screen *screen);

/* Drops the lines that would scroll, and says so in the last. */
void screen_fit_height(struct screen *screen);

size_t text_columns(const char *text); /* Once it is made printable. */

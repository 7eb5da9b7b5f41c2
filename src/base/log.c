#include "base/log.h"

#include <stdio.h>
#include <time.h>

#include "base/buf.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "base/timestamp.h"

#define NS_PER_MS 1000000

static const char *const level_names[LEVEL_OFF] = {"debug", "info", "warn", "error"};

/* Set once at start; the only global state of the program. */
static enum log_level least_level = LEVEL_INFO;
static enum log_format line_format = LOG_AS_TEXT;

void log_configure(enum log_level least, enum log_format format)
{
    least_level = least;
    line_format = format;
}

bool log_level_parse(const char *name, enum log_level *level)
{
    for (*level = LEVEL_DEBUG; *level < LEVEL_OFF; (*level)++) {
        if (text_equal(name, level_names[*level]))
            return true;
    }
    return false;
}

static void format_line(struct buf *line, const char *level, const char *message)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    struct timestamp stamp = timestamp_micros(now.tv_sec * SECOND_MS + now.tv_nsec / NS_PER_MS);
    if (line_format == LOG_AS_JSON) {
        json_append_new(line, json_pack("{s:s, s:s, s:o}", "time", stamp.text, "level", level,
                                        "msg", json_printable(message)));
    } else {
        buf_printf(line, "%s %-5s ", stamp.text, level);
        buf_append_printable(line, message);
    }
    buf_append_text(line, "\n");
}

void log_write(enum log_level level, const char *format, ...)
{
    if (level < least_level)
        return;
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);

    struct buf line = {0};
    format_line(&line, level_names[level], buf_text(&message));
    fputs(buf_text(&line), stderr);
    buf_free(&line);
    buf_free(&message);
}

/* Levelled logging to standard error, a line a message. */
#pragma once

#include <stdbool.h>

#include "base/check.h"

enum log_level {
    LEVEL_DEBUG,
    LEVEL_INFO,
    LEVEL_WARN,
    LEVEL_ERROR,
    LEVEL_OFF,
};

enum log_format {
    LOG_AS_TEXT,
    LOG_AS_JSON,
};

#define log_debug(...) log_write(LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) log_write(LEVEL_WARN, __VA_ARGS__)
#define log_error(...) log_write(LEVEL_ERROR, __VA_ARGS__)

void log_configure(enum log_level least, enum log_format format);
bool log_level_parse(const char *name, enum log_level *level);
void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

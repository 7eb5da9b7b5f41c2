/* Growable bytes, always followed by a NUL. All zero is an empty buffer. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#include "base/check.h"

struct buf {
    char *bytes; /* Owned; NULL until the first append. */
    size_t length, capacity;
};

const char *buf_text(const struct buf *buf);    /* Never NULL. */
void buf_reserve(struct buf *buf, size_t more); /* Makes room for so many bytes, and a NUL. */
void buf_append(struct buf *buf, const char *bytes, size_t length);
void buf_append_text(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Appends `separator` unless the buffer is empty, to start the next item of a list. */
void buf_separate(struct buf *buf, const char *separator);

/* Writes control characters and invalid UTF-8 as \xNN, so text cannot steer a log or terminal. */
void buf_append_printable(struct buf *buf, const char *text);

/* Percent-encodes, for one segment of a URL's path or one value of its query. */
void buf_append_url_encoded(struct buf *buf, const char *text);

void buf_truncate(struct buf *buf, size_t length);
char *buf_take(struct buf *buf); /* Hands over the string, never NULL, and leaves `buf` empty. */
void buf_free(struct buf *buf);

/* Returns a new string that the caller frees. */
char *text_printf(const char *format, ...) PRINTF_LIKE(1);

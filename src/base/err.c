#include "base/err.h"

#include <string.h>

#include "base/buf.h"
#include "base/text.h"

/* Consumes `message`, and cuts it between characters if it is too long. */
static bool store(struct err *err, struct buf *message)
{
    struct buf printable = {0};
    buf_append_printable(&printable, buf_text(message));
    const char *text = buf_text(&printable);
    size_t length = 0;
    while (text[length] && length + utf8_length(text + length) < ERR_BYTES)
        length += utf8_length(text + length);
    memcpy(err->text, text, length);
    err->text[length] = '\0';
    buf_free(&printable);
    buf_free(message);
    return false;
}

bool err_set(struct err *err, const char *format, ...)
{
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);
    return store(err, &message);
}

bool err_prefix(struct err *err, const char *format, ...)
{
    struct buf message = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&message, format, arguments);
    va_end(arguments);
    buf_printf(&message, ": %s", err->text);
    return store(err, &message);
}

#include "base/buf.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"

#define FIRST_CAPACITY 64

void buf_reserve(struct buf *buf, size_t more)
{
    size_t needed = buf->length + more + 1;
    if (buf->bytes && needed <= buf->capacity)
        return;
    size_t doubled = buf->capacity ? buf->capacity * 2 : FIRST_CAPACITY;
    buf->capacity = needed > doubled ? needed : doubled;
    buf->bytes = mem_resize(buf->bytes, buf->capacity, 1);
}

const char *buf_text(const struct buf *buf)
{
    return buf->bytes ? buf->bytes : "";
}

void buf_append(struct buf *buf, const char *bytes, size_t length)
{
    buf_reserve(buf, length);
    memcpy(buf->bytes + buf->length, bytes, length);
    buf->length += length;
    buf->bytes[buf->length] = '\0';
}

void buf_append_text(struct buf *buf, const char *text)
{
    buf_append(buf, text, strlen(text));
}

void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    buf_reserve(buf, 0);
    size_t room = buf->capacity - buf->length;
    int length = vsnprintf(buf->bytes + buf->length, room, format, arguments);
    CHECK(length >= 0);
    if ((size_t)length >= room) {
        buf_reserve(buf, (size_t)length);
        vsnprintf(buf->bytes + buf->length, (size_t)length + 1, format, again);
    }
    buf->length += (size_t)length;
    va_end(again);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

void buf_separate(struct buf *buf, const char *separator)
{
    if (buf->length)
        buf_append_text(buf, separator);
}

static bool is_control(const unsigned char *character)
{
    bool in_c1_range = character[0] == 0xC2 && character[1] < 0xA0;
    return character[0] < ' ' || character[0] == 0x7F || in_c1_range;
}

static size_t printable_length(const char *text)
{
    const char *at = text;
    for (size_t length; !is_control((const unsigned char *)at); at += length) {
        length = isascii(*at) ? 1 : utf8_length(at);
        if (!length)
            break;
    }
    return (size_t)(at - text);
}

void buf_append_printable(struct buf *buf, const char *text)
{
    while (*text) {
        size_t length = printable_length(text);
        buf_append(buf, text, length);
        text += length;
        if (*text)
            buf_printf(buf, "\\x%02x", (unsigned char)*text++);
    }
}

void buf_append_url_encoded(struct buf *buf, const char *text)
{
    while (*text) {
        const char *start = text;
        while (*text && (isalnum((unsigned char)*text) || strchr("-._~", *text)))
            text++;
        buf_append(buf, start, (size_t)(text - start));
        if (*text)
            buf_printf(buf, "%%%02X", (unsigned char)*text++);
    }
}

void buf_truncate(struct buf *buf, size_t length)
{
    if (length < buf->length) {
        buf->length = length;
        buf->bytes[length] = '\0';
    }
}

char *buf_take(struct buf *buf)
{
    char *text = buf->bytes ? buf->bytes : mem_strdup("");
    *buf = (struct buf){0};
    return text;
}

void buf_free(struct buf *buf)
{
    free(buf->bytes);
    *buf = (struct buf){0};
}

char *text_printf(const char *format, ...)
{
    struct buf text = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&text, format, arguments);
    va_end(arguments);
    return buf_take(&text);
}

#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

#define FILE_BYTES_MAX ((size_t)2 << 30)
#define TOO_LARGE "the file is larger than 2 GiB"
#define READ_BYTES 16384

FILE *file_open(const char *path, struct err *err)
{
    FILE *file = text_equal(path, "-") ? stdin : fopen(path, "rbe");
    if (!file)
        err_set(err, "%s", strerror(errno));
    return file;
}

void file_close(FILE *file)
{
    if (file && file != stdin)
        fclose(file);
}

bool file_read_more(FILE *file, size_t most, struct buf *out, struct err *err)
{
    buf_reserve(out, most);
    out->length += fread(out->bytes + out->length, 1, most, file);
    out->bytes[out->length] = '\0';
    if (out->length > FILE_BYTES_MAX)
        return err_set(err, TOO_LARGE);
    return !ferror(file) || err_set(err, "%s", strerror(errno));
}

static uint32_t utf16_unit_at(const struct buf *text, size_t offset, bool big_endian)
{
    if (offset + 2 > text->length)
        return 0;
    const unsigned char *bytes = (const unsigned char *)text->bytes + offset;
    return (uint32_t)(bytes[!big_endian] << 8 | bytes[big_endian]);
}

static void convert_from_utf16(struct buf *text, bool big_endian)
{
    struct buf utf8 = {0};
    for (size_t offset = 0; offset + 2 <= text->length; offset += 2) {
        uint32_t code_point = utf16_unit_at(text, offset, big_endian);
        uint32_t pair = utf16_join(code_point, utf16_unit_at(text, offset + 2, big_endian));
        if (pair) {
            code_point = pair;
            offset += 2;
        } else if (utf16_is_surrogate(code_point)) {
            code_point = UNICODE_REPLACEMENT;
        }
        char bytes[4];
        buf_append(&utf8, bytes, utf8_encode(code_point, bytes));
    }
    buf_free(text);
    *text = utf8;
}

/* Files that were joined with cat have a mark at the start of later lines too. */
static void drop_marks(struct buf *text)
{
    if (!strstr(buf_text(text), UTF8_MARK))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < text->length;) {
        bool starts_line = kept == 0 || text->bytes[kept - 1] == '\n';
        if (starts_line && text_starts_with(text->bytes + i, UTF8_MARK))
            i += strlen(UTF8_MARK);
        else
            text->bytes[kept++] = text->bytes[i++];
    }
    buf_truncate(text, kept);
}

static void normalize(struct buf *text)
{
    if (text->length >= 2) {
        /* Without a mark, the zero half of a first ASCII character gives UTF-16 away. */
        if (text_starts_with(text->bytes, "\xFE\xFF") || text->bytes[0] == '\0')
            convert_from_utf16(text, true);
        else if (text_starts_with(text->bytes, "\xFF\xFE") || text->bytes[1] == '\0')
            convert_from_utf16(text, false);
    }
    drop_marks(text);
}

/* A pipe does not tell. */
static bool has_too_much_left(FILE *file)
{
    struct stat status;
    return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode) &&
           status.st_size - ftello(file) > (off_t)FILE_BYTES_MAX;
}

bool file_finish_text(FILE *file, struct buf *text, struct err *err)
{
    if (has_too_much_left(file))
        return err_set(err, TOO_LARGE);
    while (!feof(file)) {
        if (!file_read_more(file, READ_BYTES, text, err))
            return false;
    }
    normalize(text);
    return true;
}

bool file_read_text(const char *path, struct buf *out, struct err *err)
{
    FILE *file = file_open(path, err);
    if (file)
        buf_truncate(out, 0);
    bool ok = file && file_finish_text(file, out, err);
    file_close(file);
    return ok || err_prefix(err, "%s", path);
}

bool file_read_word(const char *path, struct buf *out, struct err *err)
{
    struct buf text = {0};
    bool ok = file_read_text(path, &text, err);
    if (ok) {
        const char *start = buf_text(&text);
        const char *end = start + text.length;
        while (start < end && isspace((unsigned char)*start))
            start++;
        while (start < end && isspace((unsigned char)end[-1]))
            end--;
        buf_truncate(out, 0);
        buf_append(out, start, (size_t)(end - start));
    }
    buf_free(&text);
    return ok;
}

bool file_is_regular(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_write(const char *path, const struct buf *text, struct err *err)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return err_set(err, "%s", strerror(errno));
    bool is_written = fwrite(buf_text(text), 1, text->length, file) == text->length;
    return (fclose(file) == 0 && is_written) || err_set(err, "%s", strerror(errno));
}

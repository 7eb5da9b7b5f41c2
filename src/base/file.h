/* Reading and writing users' files. */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "base/err.h"

#define UTF8_MARK "\xEF\xBB\xBF"

/*
 * Replaces `out` with the file's text as UTF-8 without byte-order marks, whether it was saved as
 * UTF-8 or, by PowerShell or Notepad, as UTF-16. The path "-" is standard input.
 */
bool file_read_text(const char *path, struct buf *out, struct err *err);

/* The steps of that, for a reader that looks at the start first. Their errors name no path. */
FILE *file_open(const char *path, struct err *err);
bool file_read_more(FILE *file, size_t most, struct buf *out, struct err *err); /* Appends. */
bool file_finish_text(FILE *file, struct buf *text, struct err *err);
void file_close(FILE *file); /* Accepts NULL. */

bool file_is_regular(const char *path); /* Or a link to such a file. */

/* As file_read_text(), without surrounding white space, for a file that holds one token or name. */
bool file_read_word(const char *path, struct buf *out, struct err *err);

/* Replaces the file. The error names no path. */
bool file_write(const char *path, const struct buf *text, struct err *err);

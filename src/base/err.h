/* Errors as sentences for people. A function that fails returns false and fills one in. */
#pragma once

#include <stdbool.h>

#include "base/check.h"

#define ERR_BYTES 768

struct err {
    char text[ERR_BYTES]; /* Printable UTF-8, whatever went into it. */
};

/* Both return false, so that a caller can fail in one statement. */
bool err_set(struct err *err, const char *format, ...) PRINTF_LIKE(2);
bool err_prefix(struct err *err, const char *format, ...) PRINTF_LIKE(2); /* Adds "...: ". */

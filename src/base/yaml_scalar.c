#include "base/yaml_scalar.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define EXACT_DOUBLE_MAX ((double)(INT64_C(1) << DBL_MANT_DIG))

static const struct {
    const char *prefix, *digits;
    int base;
} notations[] = {
    {"0x", DIGITS "abcdefABCDEF", 16},
    {"0o", "01234567", 8},
    {"0b", "01", 2},
    {"0", "01234567", 8},
    {"", DIGITS, 10},
};

static bool consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static const char *skip_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

static json_t *resolve_integer(const char *text)
{
    const char *magnitude = skip_sign(text);
    for (size_t i = 0; i < COUNT_OF(notations); i++) {
        if (!text_starts_with(magnitude, notations[i].prefix))
            continue;
        const char *digits = magnitude + strlen(notations[i].prefix);
        if (!consists_of(digits, notations[i].digits))
            continue;
        errno = 0;
        json_int_t number = strtoll(digits, NULL, notations[i].base);
        return errno ? NULL : json_integer(*text == '-' ? -number : number);
    }
    return NULL;
}

/* kubectl sends 2.0 and 1e3 as 2 and 1000. */
static json_t *resolve_whole_real(const char *text)
{
    if (!consists_of(text, DIGITS "+-.eE"))
        return NULL;
    char *end;
    errno = 0;
    double real = strtod(text, &end);
    if (*end || errno || real < -EXACT_DOUBLE_MAX || real > EXACT_DOUBLE_MAX)
        return NULL;
    json_int_t whole = (json_int_t)real;
    return (double)whole == real ? json_integer(whole) : NULL;
}

static json_t *resolve_number(const char *text)
{
    struct buf bare = {0};
    for (const char *at = text; *at; at++) {
        if (*at != '_')
            buf_append(&bare, at, 1);
    }
    json_t *number = resolve_integer(buf_text(&bare));
    if (!number)
        number = resolve_whole_real(buf_text(&bare));
    buf_free(&bare);
    return number;
}

bool yaml_scalar_is_null(const char *text)
{
    static const char *nulls[] = {"", "~", "null", "Null", "NULL"};
    return strings_contain(STRINGS_OF(nulls), text);
}

json_t *yaml_scalar_resolve(const char *text)
{
    static const char *trues[] = {"true", "True", "TRUE", "yes", "Yes", "YES",
                                  "on",   "On",   "ON",   "y",   "Y"};
    static const char *falses[] = {"false", "False", "FALSE", "no", "No", "NO",
                                   "off",   "Off",   "OFF",   "n",  "N"};
    if (strings_contain(STRINGS_OF(trues), text))
        return json_true();
    if (strings_contain(STRINGS_OF(falses), text))
        return json_false();
    return isdigit((unsigned char)*skip_sign(text)) ? resolve_number(text) : NULL;
}

bool yaml_scalar_needs_quotes(const char *text)
{
    static const char *marks[] = {"<<", "=", ".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN"};
    json_t *resolved = yaml_scalar_resolve(text);
    bool resolves = resolved || yaml_scalar_is_null(text);
    json_decref(resolved);
    bool may_be_real_or_time = strpbrk(text, DIGITS) && consists_of(text, DIGITS "+-._: eEtTZ");
    return resolves || may_be_real_or_time || strings_contain(STRINGS_OF(marks), skip_sign(text));
}

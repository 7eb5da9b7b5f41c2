#include "base/pattern.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/buf.h"
#include "base/number.h"
#include "base/text.h"

/* regcomp() copies whatever is repeated, so a short text could take gigabytes. */
#define EXPANDED_BYTES_MAX 4000
#define DECIMAL 10

struct translation {
    const char *rest;
    struct buf out;
    bool in_brackets;
    int64_t bytes;  /* With single characters' repeats spelt out. */
    int64_t copies; /* That repeated groups make of those, at worst. */
};

static const char *class_named(char letter)
{
    switch (tolower((unsigned char)letter)) {
    case 'd':
        return "0-9";
    case 'w':
        return "[:alnum:]_";
    case 's':
        return "[:space:]";
    default:
        return NULL;
    }
}

static bool take_escape(struct translation *translation, struct err *err)
{
    char letter = translation->rest[1];
    const char *class = class_named(letter);
    bool negated = isupper((unsigned char)letter);
    if (class && !translation->in_brackets)
        buf_printf(&translation->out, "[%s%s]", negated ? "^" : "", class);
    else if (class && !negated)
        buf_append_text(&translation->out, class);
    else if (ispunct((unsigned char)letter)) /* Only as a collating symbol is any of them plain. */
        buf_printf(&translation->out, translation->in_brackets ? "[.%c.]" : "[[.%c.]]", letter);
    else
        return err_set(err, "has the escape \\%.1s, which is not supported there",
                       &translation->rest[1]);
    translation->rest += 2;
    return true;
}

/* Call at a + or a brace. */
static void count_repeat(struct translation *translation)
{
    const char *at = translation->rest;
    int64_t most = 0;
    for (char *end; *at == '{' || *at == ','; at = end)
        most = max64(most, min64(strtoll(at + 1, &end, DECIMAL), EXPANDED_BYTES_MAX));
    const struct buf *out = &translation->out;
    if (out->length && strchr(")}+*?", out->bytes[out->length - 1]))
        translation->copies *= max64(2, most + 1);
    else
        translation->bytes += most;
}

/* A bracket that comes first in a list is a member of it. */
static size_t list_opening_length(const char *at)
{
    size_t length = text_starts_with(at, "[^") ? strlen("[^") : 1;
    return length + (at[length] == ']');
}

static size_t plain_length(struct translation *translation)
{
    const char *at = translation->rest;
    if (translation->in_brackets) {
        const char *class_end = text_starts_with(at, "[:") ? strstr(at, ":]") : NULL;
        translation->in_brackets = *at != ']';
        return class_end ? (size_t)(class_end - at) + strlen(":]") : 1;
    }
    if (*at == '+' || *at == '{')
        count_repeat(translation);
    translation->in_brackets = *at == '[';
    return translation->in_brackets ? list_opening_length(at) : 1;
}

static bool take_next(struct translation *translation, struct err *err)
{
    if (*translation->rest == '\\')
        return take_escape(translation, err);
    bool is_bare_group = !translation->in_brackets && text_starts_with(translation->rest, "(?:");
    /* Laziness changes only where a match ends, whereas POSIX would make the repeat optional. */
    bool is_lazy = !translation->in_brackets && strchr("*+?}", *translation->rest) &&
                   translation->rest[1] == '?';
    size_t length = plain_length(translation);
    buf_append(&translation->out, translation->rest, length);
    translation->rest += is_bare_group ? strlen("(?:") : length + is_lazy;
    return true;
}

static bool compiles(const char *pattern, struct err *err)
{
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) != 0)
        return err_set(err, "is not a regular expression, or has flags such as (?i)");
    regfree(&compiled);
    return true;
}

const char *pattern_from_go(const char *text, struct arena *arena, struct err *err)
{
    struct translation translation = {text, .copies = 1};
    bool ok = true;
    while (ok && *translation.rest) {
        translation.bytes++;
        ok = take_next(&translation, err) &&
             (translation.bytes * translation.copies <= EXPANDED_BYTES_MAX ||
              err_set(err, "is too long, or repeats too much"));
    }
    ok = ok && compiles(buf_text(&translation.out), err);
    const char *pattern = ok ? arena_strdup(arena, buf_text(&translation.out)) : NULL;
    buf_free(&translation.out);
    return pattern;
}

#include "base/document.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define NO_CONTAINER UINT32_MAX
#define ESCAPE_BYTES 6 /* \uXXXX */

struct parser {
    struct document *document;
    char *at;      /* The NUL after the input stops every scan. */
    uint32_t open; /* Index of the innermost container that is not closed yet. */
    size_t depth;
    const char *expected; /* What was wanted where parsing stopped. */
};

static bool fail(struct parser *parser, const char *expected)
{
    parser->expected = expected;
    return false;
}

static void skip_space(struct parser *parser)
{
    while (*parser->at == ' ' || *parser->at == '\n' || *parser->at == '\r' || *parser->at == '\t')
        parser->at++;
}

static bool accept(struct parser *parser, char byte)
{
    if (*parser->at != byte)
        return false;
    parser->at++;
    return true;
}

static bool read_utf16_unit(const char *escape, uint32_t *unit)
{
    if (escape[0] != '\\' || escape[1] != 'u')
        return false;
    *unit = 0;
    for (int i = 2; i < ESCAPE_BYTES; i++) {
        int digit = tolower((unsigned char)escape[i]);
        if (!isxdigit(digit))
            return false;
        *unit = *unit * 16 + (uint32_t)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
    }
    return true;
}

/* Writes the escape's meaning at `*out`, which never overtakes the reading position. */
static bool unescape(struct parser *parser, char **out)
{
    static const char letters[] = "\"\\/bfnrt";
    static const char meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = parser->at[1] ? strchr(letters, parser->at[1]) : NULL;
    if (letter) {
        *(*out)++ = meanings[letter - letters];
        parser->at += 2;
        return true;
    }

    uint32_t code_point, low;
    if (!read_utf16_unit(parser->at, &code_point))
        return fail(parser, "a valid escape");
    parser->at += ESCAPE_BYTES;
    if (read_utf16_unit(parser->at, &low) && utf16_join(code_point, low)) {
        code_point = utf16_join(code_point, low);
        parser->at += ESCAPE_BYTES;
    } else if (code_point == 0 || utf16_is_surrogate(code_point)) {
        code_point = UNICODE_REPLACEMENT;
    }
    *out += utf8_encode(code_point, *out);
    return true;
}

static bool is_plain(char byte)
{
    return (unsigned char)byte >= ' ' && byte != '"' && byte != '\\';
}

/* Starts after the opening quote. */
static bool parse_string(struct parser *parser, const char **text)
{
    char *out = parser->at;
    *text = out;
    while (is_plain(*out))
        out++;
    parser->at = out;
    while (!accept(parser, '"')) {
        if (is_plain(*parser->at))
            *out++ = *parser->at++;
        else if (*parser->at != '\\')
            return fail(parser, "a closing quote");
        else if (!unescape(parser, &out))
            return false;
    }
    *out = '\0';
    return true;
}

static bool parse_digits(struct parser *parser)
{
    if (!isdigit((unsigned char)*parser->at))
        return fail(parser, "a digit");
    while (isdigit((unsigned char)*parser->at))
        parser->at++;
    return true;
}

static bool parse_number(struct parser *parser, const char **text)
{
    char *start = parser->at;
    accept(parser, '-');
    if (!accept(parser, '0') && !parse_digits(parser))
        return false;
    if (accept(parser, '.') && !parse_digits(parser))
        return false;
    if (accept(parser, 'e') || accept(parser, 'E')) {
        (void)(accept(parser, '+') || accept(parser, '-'));
        if (!parse_digits(parser))
            return false;
    }
    /* The byte after the number is still needed and the one before it is spent, so move back. */
    *text = memmove(start - 1, start, (size_t)(parser->at - start));
    parser->at[-1] = '\0';
    return true;
}

static bool parse_word(struct parser *parser, struct value *value)
{
    static const char *const words[] = {"null", "true", "false"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (text_starts_with(parser->at, words[i])) {
            value->type = i ? VALUE_BOOL : VALUE_NULL;
            value->text = i ? words[i] : NULL;
            parser->at += strlen(words[i]);
            return true;
        }
    }
    return fail(parser, "a value");
}

/* Reads a scalar whole, or only the opening of a container. */
static bool parse_value(struct parser *parser, const char *key)
{
    struct document *document = parser->document;
    uint32_t index = (uint32_t)document->values.count;
    if (document->values_max && index == document->values_max)
        return fail(parser, "fewer values");
    VEC_PUSH(&document->values, (struct value){.key = key, .span = 1});
    struct value *value = &document->values.items[index];
    if (parser->open != NO_CONTAINER) {
        value->parent = index - parser->open;
        document->values.items[parser->open].count++;
    }

    skip_space(parser);
    char first = *parser->at;
    if (accept(parser, '"')) {
        value->type = VALUE_STRING;
        return parse_string(parser, &value->text);
    }
    if (accept(parser, '{') || accept(parser, '[')) {
        value->type = first == '{' ? VALUE_OBJECT : VALUE_ARRAY;
        parser->open = index;
        return ++parser->depth <= document->depth_max || !document->depth_max ||
               fail(parser, "less nesting");
    }
    if (first == '-' || isdigit((unsigned char)first)) {
        value->type = VALUE_NUMBER;
        return parse_number(parser, &value->text);
    }
    return parse_word(parser, value);
}

static bool parse_member(struct parser *parser)
{
    const char *key;
    skip_space(parser);
    if (!accept(parser, '"'))
        return fail(parser, "a key in quotes");
    if (!parse_string(parser, &key))
        return false;
    skip_space(parser);
    return accept(parser, ':') ? parse_value(parser, key) : fail(parser, "a colon");
}

/* Takes one step in the open container: closes it, or starts its next child. */
static bool advance(struct parser *parser)
{
    struct value *container = &parser->document->values.items[parser->open];
    bool is_object = container->type == VALUE_OBJECT;
    skip_space(parser);
    if (accept(parser, is_object ? '}' : ']')) {
        container->span = (uint32_t)parser->document->values.count - parser->open;
        parser->open = container->parent ? parser->open - container->parent : NO_CONTAINER;
        parser->depth--;
        return true;
    }
    if (container->count && !accept(parser, ','))
        return fail(parser, is_object ? "a comma or }" : "a comma or ]");
    return is_object ? parse_member(parser) : parse_value(parser, NULL);
}

static const struct value *syntax_error(const char *json, size_t length, size_t offset,
                                        const char *expected, struct err *err)
{
    size_t line = 1;
    size_t line_start = 0;
    for (size_t i = 0; i < offset; i++) {
        if (json[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    }
    err_set(err, "line %zu, column %zu: expected %s%s", line, offset - line_start + 1, expected,
            offset == length ? ", but the JSON ends" : " in JSON");
    return NULL;
}

const struct value *document_parse_next(struct document *document, const char *json, size_t length,
                                        size_t *offset, struct err *err)
{
    if (length >= UINT32_MAX) {
        err_set(err, "the JSON is larger than 4 GiB");
        return NULL;
    }
    if (*offset == 0) {
        buf_truncate(&document->text, 0);
        buf_append_text(&document->text, " "); /* Room for a leading number to move back. */
        buf_append(&document->text, json, length);
    }
    document->values.count = 0;
    char *start = document->text.bytes + 1;
    struct parser parser = {.document = document, .at = start + *offset, .open = NO_CONTAINER};

    bool ok = parse_value(&parser, NULL);
    while (ok && parser.open != NO_CONTAINER)
        ok = advance(&parser);
    if (ok)
        skip_space(&parser);
    *offset = (size_t)(parser.at - start);
    return ok ? document->values.items : syntax_error(json, length, *offset, parser.expected, err);
}

const struct value *document_parse(struct document *document, const char *json, size_t length,
                                   struct err *err)
{
    size_t offset = 0;
    const struct value *root = document_parse_next(document, json, length, &offset, err);
    if (root && offset < length)
        return syntax_error(json, length, offset, "nothing more", err);
    return root;
}

void document_free(struct document *document)
{
    buf_free(&document->text);
    VEC_FREE(&document->values);
}

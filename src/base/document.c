#include "base/document.h"

#include <ctype.h>
#include <endian.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"

#define NO_CONTAINER UINT32_MAX
#define ESCAPE_BYTES 6 /* \uXXXX */

/* Strings and indentation are scanned a word at a time, so the text ends with a word of NULs. */
#define WORD_BYTES sizeof(uint64_t)
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define HIGH_BITS EACH_BYTE(0x80)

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

static uint64_t word_at(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

/* `marks` is not 0. */
static size_t first_marked_byte(uint64_t marks)
{
    return (size_t)__builtin_ctzll(marks) / CHAR_BIT;
}

/* Marks the first byte that is less than `bound`, and may mark any that follow it. */
static uint64_t mark_below(uint64_t word, unsigned char bound)
{
    return (word - EACH_BYTE(bound)) & ~word & HIGH_BITS;
}

static uint64_t mark_equal(uint64_t word, unsigned char byte)
{
    return mark_below(word ^ EACH_BYTE(byte), 1);
}

static char *skip_blanks(char *at)
{
    uint64_t others;
    while (!(others = word_at(at) ^ EACH_BYTE(' ')))
        at += WORD_BYTES;
    return at + first_marked_byte(others);
}

static inline void skip_space(struct parser *parser)
{
    char *at = parser->at;
    while (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')
        at = skip_blanks(at + 1);
    parser->at = at;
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

/* Finds the next quote, backslash or control character. */
static inline char *skip_plain(char *at)
{
    for (;; at += WORD_BYTES) {
        uint64_t word = word_at(at);
        uint64_t marks = mark_below(word, ' ') | mark_equal(word, '"') | mark_equal(word, '\\');
        if (marks)
            return at + first_marked_byte(marks);
    }
}

static bool parse_escaped_rest(struct parser *parser)
{
    char *out = parser->at;
    while (!accept(parser, '"')) {
        if (*parser->at != '\\')
            return fail(parser, "a closing quote");
        if (!unescape(parser, &out))
            return false;
        size_t length = (size_t)(skip_plain(parser->at) - parser->at);
        memmove(out, parser->at, length);
        out += length;
        parser->at += length;
    }
    *out = '\0';
    return true;
}

/* Starts after the opening quote. */
static inline bool parse_string(struct parser *parser, const char **text)
{
    *text = parser->at;
    parser->at = skip_plain(parser->at);
    if (*parser->at != '"')
        return parse_escaped_rest(parser);
    *parser->at++ = '\0';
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

void document_load(struct document *document, const char *json, size_t length)
{
    static const char padding[WORD_BYTES];
    CHECK(length < UINT32_MAX);
    buf_truncate(&document->text, 0);
    buf_reserve(&document->text, 1 + length + sizeof padding);
    buf_append_text(&document->text, " "); /* Room for a leading number to move back. */
    buf_append(&document->text, json, length);
    buf_append(&document->text, padding, sizeof padding);
}

/* With all its steps inlined, the parser stays in registers. */
__attribute__((flatten)) const struct value *
document_parse_at(struct document *document, size_t *offset, const char **expected)
{
    document->values.count = 0;
    char *start = document->text.bytes + 1;
    struct parser parser = {.document = document, .at = start + *offset, .open = NO_CONTAINER};

    bool ok = parse_value(&parser, NULL);
    while (ok && parser.open != NO_CONTAINER)
        ok = advance(&parser);
    if (ok)
        skip_space(&parser);
    *offset = (size_t)(parser.at - start);
    *expected = parser.expected;
    return ok ? document->values.items : NULL;
}

const struct value *document_parse_next(struct document *document, const char *json, size_t length,
                                        size_t *offset, struct err *err)
{
    if (length >= UINT32_MAX) {
        err_set(err, "the JSON is larger than 4 GiB");
        return NULL;
    }
    if (*offset == 0)
        document_load(document, json, length);
    const char *expected;
    const struct value *root = document_parse_at(document, offset, &expected);
    return root ? root : syntax_error(json, length, *offset, expected, err);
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

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/check.h"

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15) /* Its fraction, which is odd. */

bool text_equal(const char *a, const char *b)
{
    return a == b || (a && b && *a == *b && strcmp(a, b) == 0);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

bool text_to_int(const char *text, int64_t *out)
{
    if (text_empty(text) || isspace((unsigned char)*text))
        return false;
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (errno || *end)
        return false;
    *out = number;
    return true;
}

bool text_to_bool(const char *text, bool *out)
{
    static const char *yes[] = {"1", "t", "T", "true", "TRUE", "True"};
    static const char *no[] = {"0", "f", "F", "false", "FALSE", "False"};
    *out = strings_contain((struct strings){yes, COUNT_OF(yes)}, text);
    return *out || strings_contain((struct strings){no, COUNT_OF(no)}, text);
}

uint64_t text_hash(uint64_t seed, const char *text)
{
    uint64_t hash = FNV_BASIS ^ seed;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * FNV_PRIME;
    return hash ^ (hash >> 32); /* Tables use the low bits, which FNV mixes least. */
}

static uint64_t stir(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * GOLDEN_RATIO;
    hash = (hash ^ (hash >> 32)) * GOLDEN_RATIO;
    return hash ^ (hash >> 32);
}

uint64_t bytes_hash(const char *bytes, size_t length)
{
    uint64_t hash = stir(FNV_BASIS, length);
    uint64_t word;
    for (; length >= sizeof word; bytes += sizeof word, length -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = stir(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << CHAR_BIT | (unsigned char)*bytes++;
    return stir(hash, word);
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end > 0 && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

struct strings text_split(struct arena *arena, const char *text, char separator)
{
    size_t count = 1;
    for (const char *at = text; *at; at++)
        count += *at == separator;

    struct strings pieces = {arena_alloc(arena, count, sizeof *pieces.items), 0};
    const char separators[] = {separator, '\0'};
    for (char *rest = arena_strdup(arena, text); rest;)
        pieces.items[pieces.count++] = trim(strsep(&rest, separators));
    return pieces;
}

struct strings text_split_list(struct arena *arena, const char *text)
{
    if (!text)
        return (struct strings){0};
    struct strings pieces = text_split(arena, text, ',');
    struct strings kept = {pieces.items, 0};
    for (size_t i = 0; i < pieces.count; i++) {
        if (*pieces.items[i])
            kept.items[kept.count++] = pieces.items[i];
    }
    return kept;
}

size_t strings_index(struct strings strings, const char *text)
{
    size_t index = 0;
    while (index < strings.count && !text_equal(strings.items[index], text))
        index++;
    return index;
}

bool strings_contain(struct strings strings, const char *text)
{
    return strings_index(strings, text) < strings.count;
}

struct excerpt text_excerpt(const char *text)
{
    struct excerpt excerpt;
    const char *more = strnlen(text, EXCERPT_BYTES + 1) > EXCERPT_BYTES ? "..." : "";
    snprintf(excerpt.text, sizeof excerpt.text, "\"%.*s%s\"", EXCERPT_BYTES, text, more);
    return excerpt;
}

size_t utf8_length(const char *text)
{
    static const uint32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
        return 0;

    size_t length = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    uint32_t code_point = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code_point = code_point << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = code_point <= 0xFFFF && utf16_is_surrogate(code_point);
    bool valid = code_point >= least_of_length[length] && code_point <= 0x10FFFF && !surrogate;
    return valid ? length : 0;
}

size_t utf8_encode(uint32_t code_point, char *out)
{
    static const uint32_t lead_of_length[] = {0, 0x00, 0xC0, 0xE0, 0xF0};
    size_t length = 1 + (size_t)(code_point >= 0x80) + (size_t)(code_point >= 0x800) +
                    (size_t)(code_point >= 0x10000);
    for (size_t i = length - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (code_point & 0x3F));
        code_point >>= 6;
    }
    out[0] = (char)(lead_of_length[length] | code_point);
    return length;
}

uint32_t utf16_join(uint32_t high, uint32_t low)
{
    if ((high & 0xFC00) != 0xD800 || (low & 0xFC00) != 0xDC00)
        return 0;
    return 0x10000 + ((high & 0x3FF) << 10 | (low & 0x3FF));
}

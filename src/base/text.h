/* Questions about NUL-terminated strings. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

struct strings {
    const char **items;
    size_t count;
};

#define STRINGS_OF(array)                                                                          \
    ((struct strings){(const char **)(array), sizeof(array) / sizeof *(array)})

#define EXCERPT_BYTES 80

struct excerpt {
    char text[EXCERPT_BYTES + sizeof "\"...\""];
};

static inline bool text_empty(const char *text)
{
    return !text || !*text;
}

static inline const char *text_or(const char *text, const char *fallback)
{
    return text_empty(text) ? fallback : text;
}

bool text_equal(const char *a, const char *b); /* NULL equals only NULL. */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* Reads a decimal integer with an optional sign, and nothing else. */
bool text_to_int(const char *text, int64_t *out);

/* Reads the spellings of Go's strconv.ParseBool. */
bool text_to_bool(const char *text, bool *out);

/* Not cryptographic. Pass an earlier result as `seed` to hash several strings. */
uint64_t text_hash(uint64_t seed, const char *text);

/* Several times as fast, for tables. It differs between machines, so it must stay in memory. */
uint64_t bytes_hash(const char *bytes, size_t length);

/* The pieces between separators, trimmed of spaces. Empty pieces are kept. */
struct strings text_split(struct arena *arena, const char *text, char separator);

/* The items of a comma list, trimmed, without empty ones. NULL is an empty list. */
struct strings text_split_list(struct arena *arena, const char *text);

size_t strings_index(struct strings strings, const char *text); /* The count if it is not there. */
bool strings_contain(struct strings strings, const char *text);

/* A user's value in quotes, cut to a length that suits a message. */
struct excerpt text_excerpt(const char *text);

/* The length of the valid UTF-8 character at the start of `text`, or 0. */
size_t utf8_length(const char *text);

/* Writes one to four bytes and returns how many. */
size_t utf8_encode(uint32_t code_point, char *out);

#define UNICODE_REPLACEMENT 0xFFFD

static inline bool utf16_is_surrogate(uint32_t unit)
{
    return (unit & 0xF800) == 0xD800;
}

/* The code point that two UTF-16 units form together, or 0 if they are no pair. */
uint32_t utf16_join(uint32_t high, uint32_t low);

#include "base/words.h"

#include <string.h>

#define SPACES " \t\r\n"
#define HARMLESS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./=:,"

static bool is_escape(const char *at, char quote)
{
    if (*at != '\\' || quote == '\'')
        return false;
    return !quote || strchr("\"\\$`", at[1]);
}

/* Returns where the word ends in the line, or NULL if it does not. */
static const char *read_word(const char *at, char *word)
{
    char quote = '\0';
    for (; *at && (quote || !strchr(SPACES, *at)); at++) {
        if (is_escape(at, quote)) {
            if (!*++at)
                return NULL;
            *word++ = *at;
        } else if (*at == quote) {
            quote = '\0';
        } else if (!quote && strchr("'\"", *at)) {
            quote = *at;
        } else {
            *word++ = *at;
        }
    }
    return quote ? NULL : at;
}

bool words_split(const char *line, struct arena *arena, struct strings *words)
{
    size_t length = strlen(line);
    char *word = arena_alloc(arena, length + 1, 1); /* No word is longer than its spelling. */
    *words = (struct strings){arena_alloc(arena, length + 1, sizeof *words->items), 0};
    for (const char *at = line + strspn(line, SPACES); *at; at += strspn(at, SPACES)) {
        at = read_word(at, word);
        if (!at)
            return false;
        words->items[words->count++] = word;
        word += strlen(word) + 1;
    }
    return true;
}

void buf_append_word(struct buf *line, const char *word)
{
    const char *quote = *word && !word[strspn(word, HARMLESS)] ? "" : "'";
    buf_separate(line, " ");
    buf_append_text(line, quote);
    for (; *word; word++) {
        if (*word == '\'')
            buf_append_text(line, "'\\''");
        else
            buf_append(line, word, 1);
    }
    buf_append_text(line, quote);
}

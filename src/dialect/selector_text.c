#include "dialect/selector_text.h"

#include <string.h>

#include "base/vec.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"

struct cursor {
    const char *at;
    struct arena *arena;
};

static bool take(struct cursor *cursor, const char *token)
{
    cursor->at += strspn(cursor->at, " ");
    if (!text_starts_with(cursor->at, token))
        return false;
    cursor->at += strlen(token);
    return true;
}

/* It may be empty, as a label's value may. */
static const char *take_name(struct cursor *cursor)
{
    const char *start = cursor->at + strspn(cursor->at, " ");
    cursor->at = start + strspn(start, NAME_CHARACTERS);
    return arena_printf(cursor->arena, "%.*s", (int)(cursor->at - start), start);
}

static bool take_values(struct cursor *cursor, bool is_set, struct strings *values)
{
    if (is_set && !take(cursor, "("))
        return false;
    VEC(const char *) names = {0};
    do
        VEC_PUSH(&names, take_name(cursor));
    while (is_set && take(cursor, ","));
    *values = (struct strings){ARENA_COPY(cursor->arena, &names), names.count};
    VEC_FREE(&names);
    return !is_set || take(cursor, ")");
}

static bool take_requirement(struct cursor *cursor, struct requirement *requirement)
{
    static const struct {
        const char *token;
        enum match match;
        bool is_set;
    } operators[] = {
        {"==", MATCH_IN, false},       {"=", MATCH_IN, false},   {"!=", MATCH_NOT_IN, false},
        {">", MATCH_GREATER, false},   {"<", MATCH_LESS, false}, {"in", MATCH_IN, true},
        {"notin", MATCH_NOT_IN, true},
    };
    bool is_negated = take(cursor, "!");
    requirement->match = is_negated ? MATCH_DOES_NOT_EXIST : MATCH_EXISTS;
    requirement->key = take_name(cursor);
    if (!*requirement->key)
        return false;
    for (size_t i = 0; !is_negated && i < COUNT_OF(operators); i++) {
        if (take(cursor, operators[i].token)) {
            requirement->match = operators[i].match;
            return take_values(cursor, operators[i].is_set, &requirement->values);
        }
    }
    return true;
}

bool selector_parse(const char *text, struct arena *arena, struct selector *selector,
                    struct err *err)
{
    *selector = (struct selector){0};
    if (text_empty(text))
        return true;
    struct cursor cursor = {text, arena};
    bool ok;
    selector->items = arena_alloc(arena, strlen(text) + 1, sizeof *selector->items);
    do
        ok = take_requirement(&cursor, &selector->items[selector->count++]);
    while (ok && take(&cursor, ","));
    return (ok && !*cursor.at) ||
           err_set(err, "%s is not like key=value,key!=value,key in (a,b),!key",
                   text_excerpt(text).text);
}

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wctype.h>

#include "base/number.h"
#include "base/pattern_program.h"
#include "base/text.h"
#include "base/vec.h"

#define GROUP_DEPTH_MAX 100
#define WORK_MAX                                                                                   \
    (10 * PATTERN_STEPS_MAX) /* Each repeat writes its steps again, and {0} drops them. */
#define UNBOUNDED (-1)
#define DECIMAL 10
#define DIGITS "0123456789"
#define TOO_LARGE "is too long, or repeats too much"
#define MALFORMED "is not a regular expression, or has flags such as (?i)"

struct compiler {
    const char *rest;
    VEC(struct pattern_step) steps;
    int depth, work;
    struct err *err;
};

struct repeat {
    int64_t least, most;
};

static bool take_choice(struct compiler *compiler);

static bool accept(struct compiler *compiler, const char *text)
{
    bool found = text_starts_with(compiler->rest, text);
    compiler->rest += found ? strlen(text) : 0;
    return found;
}

static int end_of(const struct compiler *compiler)
{
    return (int)compiler->steps.count;
}

static bool insert(struct compiler *compiler, int index, struct pattern_step step)
{
    int later = end_of(compiler) - index;
    VEC_PUSH(&compiler->steps, step);
    struct pattern_step *place = &compiler->steps.items[index];
    memmove(place + 1, place, (size_t)later * sizeof step);
    *place = step;
    return (end_of(compiler) <= PATTERN_STEPS_MAX && ++compiler->work <= WORK_MAX) ||
           err_set(compiler->err, TOO_LARGE);
}

static bool emit(struct compiler *compiler, enum step_kind kind, int jump, character_set characters)
{
    return insert(compiler, end_of(compiler), (struct pattern_step){kind, jump, characters});
}

/* Empty if there is no such class. */
static character_set class_named(const char *name)
{
    bool is_word = text_equal(name, "word");
    wctype_t class = wctype(is_word ? "alnum" : name);
    character_set set = is_word ? character_bit('_') : 0;
    for (wint_t code = 0; class && code < PATTERN_CHARACTERS; code++)
        set |= iswctype(code, class) ? character_bit((char)code) : 0;
    return set;
}

static bool take_escape(struct compiler *compiler, character_set *set)
{
    static const char letters[] = "dws";
    static const char *const classes[] = {"digit", "word", "space"};
    unsigned char letter = (unsigned char)*compiler->rest;
    const char *known = letter ? strchr(letters, tolower(letter)) : NULL;
    if (!known && !ispunct(letter))
        return err_set(compiler->err, "has the escape \\%.1s, which is not supported there",
                       compiler->rest);
    *set = known ? class_named(classes[known - letters]) : character_bit((char)letter);
    *set = isupper(letter) ? ~*set : *set;
    compiler->rest++;
    return true;
}

static bool take_character(struct compiler *compiler, character_set *set)
{
    if (accept(compiler, "\\"))
        return take_escape(compiler, set);
    if (!*compiler->rest)
        return err_set(compiler->err, MALFORMED);
    *set = character_bit(*compiler->rest++);
    return true;
}

static bool is_single(character_set set)
{
    return !(set & (set - 1));
}

/* A class such as [:alpha:], a range, or a character. */
static bool take_list_item(struct compiler *compiler, character_set *set)
{
    if (strstr(compiler->rest + 1, ":]") && accept(compiler, "[:")) {
        char *name = strndup(compiler->rest, strcspn(compiler->rest, ":"));
        *set = class_named(name);
        compiler->rest += strlen(name);
        free(name);
        return (*set && accept(compiler, ":]")) || err_set(compiler->err, MALFORMED);
    }
    character_set last = 0;
    if (!take_character(compiler, set))
        return false;
    if (!is_single(*set) || text_starts_with(compiler->rest, "-]") || !accept(compiler, "-"))
        return true;
    if (!take_character(compiler, &last))
        return false;
    bool is_range = is_single(last) && last >= *set;
    *set = last | (last - *set);
    return is_range || err_set(compiler->err, MALFORMED);
}

/* A bracket that comes first is a member. */
static bool take_list(struct compiler *compiler)
{
    bool is_negated = accept(compiler, "^");
    character_set all = 0;
    do {
        character_set item = 0;
        if (!*compiler->rest)
            return err_set(compiler->err, MALFORMED);
        if (!take_list_item(compiler, &item))
            return false;
        all |= item;
    } while (!accept(compiler, "]"));
    return emit(compiler, STEP_TAKE, 0, is_negated ? ~all : all);
}

static bool take_group(struct compiler *compiler)
{
    if (++compiler->depth > GROUP_DEPTH_MAX)
        return err_set(compiler->err, "has more than %d levels of groups", GROUP_DEPTH_MAX);
    accept(compiler, "?:");
    bool ok = take_choice(compiler) && (accept(compiler, ")") || err_set(compiler->err, MALFORMED));
    compiler->depth--;
    return ok;
}

static bool take_atom(struct compiler *compiler)
{
    character_set set = ~character_bit('\n');
    if (accept(compiler, "("))
        return take_group(compiler);
    if (accept(compiler, "["))
        return take_list(compiler);
    if (accept(compiler, "^"))
        return emit(compiler, STEP_AT_START, 0, 0);
    if (accept(compiler, "$"))
        return emit(compiler, STEP_AT_END, 0, 0);
    return (accept(compiler, ".") || take_character(compiler, &set)) &&
           emit(compiler, STEP_TAKE, 0, set);
}

/* Braces that hold no count are plain characters. */
static bool accept_counts(struct compiler *compiler, struct repeat *repeat)
{
    char *end;
    if (compiler->rest[0] != '{' || !strspn(compiler->rest + 1, DIGITS))
        return false;
    repeat->least = repeat->most = strtoll(compiler->rest + 1, &end, DECIMAL);
    if (*end == ',')
        repeat->most = strspn(++end, DIGITS) ? strtoll(end, &end, DECIMAL) : UNBOUNDED;
    compiler->rest = *end == '}' ? end + 1 : compiler->rest;
    return *end == '}';
}

static bool accept_repeat(struct compiler *compiler, struct repeat *repeat)
{
    *repeat = (struct repeat){*compiler->rest == '+', *compiler->rest == '?' ? 1 : UNBOUNDED};
    bool found = accept(compiler, "*") || accept(compiler, "+") || accept(compiler, "?") ||
                 accept_counts(compiler, repeat);
    if (found)
        accept(compiler, "?"); /* Laziness changes only where a match ends. */
    return found;
}

static bool emit_copy(struct compiler *compiler, const struct pattern *part)
{
    bool ok = true;
    for (int i = 0; ok && i < part->count; i++)
        ok = insert(compiler, end_of(compiler), part->steps[i]);
    return ok;
}

/* Repeats the steps from `start` on. */
static bool spell_out(struct compiler *compiler, int start, struct repeat repeat)
{
    int64_t copies = repeat.most == UNBOUNDED ? max64(1, repeat.least) : repeat.most;
    if (copies < repeat.least || copies > PATTERN_STEPS_MAX)
        return err_set(compiler->err, "%s", copies < repeat.least ? MALFORMED : TOO_LARGE);
    struct arena arena = {0};
    struct pattern part = {.count = end_of(compiler) - start};
    if (part.count)
        part.steps = arena_copy(&arena, &compiler->steps.items[start], (size_t)part.count,
                                sizeof *part.steps);
    compiler->steps.count = (size_t)start;
    bool ok = true;
    for (int64_t i = 0; ok && i < copies; i++)
        ok = (i < repeat.least || emit(compiler, STEP_FORK, part.count + 1, 0)) &&
             emit_copy(compiler, &part);
    arena_free(&arena);
    return ok && (repeat.most != UNBOUNDED || emit(compiler, STEP_FORK, -part.count, 0));
}

static bool take_sequence(struct compiler *compiler)
{
    struct repeat repeat;
    bool ok = !accept_repeat(compiler, &repeat) || err_set(compiler->err, MALFORMED);
    while (ok && *compiler->rest && !strchr("|)", *compiler->rest)) {
        int start = end_of(compiler);
        ok = take_atom(compiler);
        while (ok && accept_repeat(compiler, &repeat))
            ok = spell_out(compiler, start, repeat);
    }
    return ok;
}

/* Each bar puts a fork before all the earlier ways, and a jump over the next way after them. */
static bool take_choice(struct compiler *compiler)
{
    int start = end_of(compiler);
    bool ok = take_sequence(compiler);
    while (ok && accept(compiler, "|")) {
        int jump = end_of(compiler) + 1;
        ok = insert(compiler, start, (struct pattern_step){STEP_FORK, jump + 1 - start, 0}) &&
             emit(compiler, STEP_JUMP, 0, 0) && take_sequence(compiler);
        if (ok)
            compiler->steps.items[jump].jump = end_of(compiler) - jump;
    }
    return ok;
}

const struct pattern *pattern_compile(const char *text, struct arena *arena, struct err *err)
{
    struct compiler compiler = {text, .err = err};
    bool ok = (strlen(text) <= PATTERN_STEPS_MAX || err_set(err, TOO_LARGE)) &&
              take_choice(&compiler) && (!*compiler.rest || err_set(err, MALFORMED));
    struct pattern *pattern = ok ? arena_alloc(arena, 1, sizeof *pattern) : NULL;
    if (pattern)
        *pattern = (struct pattern){ARENA_COPY(arena, &compiler.steps), end_of(&compiler)};
    VEC_FREE(&compiler.steps);
    return pattern;
}

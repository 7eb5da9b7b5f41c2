/* A regular expression matches what it does in the C library, where their syntaxes are one. */
#include "base/pattern.h"

#include <regex.h>
#include <string.h>

#include "fuzz.h"

/* The C library can take minutes over more. */
#define JUDGED_BYTES_MAX 24
#define JUDGED_REPEATS_MAX 4
#define JUDGED_COUNT_BYTES_MAX 4 /* As in {1,2 */

static bool repeats_little(const char *text)
{
    size_t repeats = 0;
    for (const char *at = text; (at = strpbrk(at, "*+?{")); at++)
        repeats++;
    const char *brace = strchr(text, '{');
    return repeats <= JUDGED_REPEATS_MAX &&
           (!brace ||
            (brace == strrchr(text, '{') && strcspn(brace, "}") <= JUDGED_COUNT_BYTES_MAX &&
             strspn(brace + 1, "12") <= 1));
}

/* It has no escapes in common with Go, and mistakes anchors within repeated groups. */
static bool has_common_syntax(const char *text)
{
    static const char *const others[] = {"*?", "+?", "??", "}?", "(?", "{,", "[.", "[="};
    size_t length = strlen(text);
    bool is_common = length <= JUDGED_BYTES_MAX && strspn(text, "ab-12,.*+?|^$(){}[]") == length &&
                     !(strpbrk(text, "^$") && strchr(text, '('));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        is_common &= !strstr(text, others[i]);
    return is_common && repeats_little(text);
}

void check_pattern(const char *text)
{
    static const char *const names[] = {"", "a", "b", "ab", "aab-1", "ba-12", "abababb", "2.a"};
    struct arena arena = {0};
    struct err err;
    regex_t judge;
    const struct pattern *pattern = pattern_compile(text, &arena, &err);
    bool is_judged = pattern && has_common_syntax(text) && regcomp(&judge, text, REG_EXTENDED) == 0;
    if (!pattern)
        check_printable(err.text);
    for (size_t i = 0; pattern && i < COUNT_OF(names); i++) {
        int64_t steps = 0;
        bool matches = pattern_matches(pattern, names[i], &steps);
        CHECK(steps <= (PATTERN_STEPS_MAX + 1) * (int64_t)(strlen(names[i]) + 1));
        CHECK(!is_judged || matches == (regexec(&judge, names[i], 0, NULL, 0) == 0));
    }
    if (is_judged)
        regfree(&judge);
    arena_free(&arena);
}

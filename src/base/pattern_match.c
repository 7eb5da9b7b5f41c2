#include <string.h>

#include "base/pattern_program.h"

/* The steps that the characters so far can lead to. */
struct front {
    bool has[PATTERN_STEPS_MAX + 1];
    int16_t members[PATTERN_STEPS_MAX + 1];
    int count;
};

static void add(struct front *front, int index)
{
    if (front->has[index])
        return;
    front->has[index] = true;
    front->members[front->count++] = (int16_t)index;
}

static void clear(struct front *front)
{
    while (front->count)
        front->has[front->members[--front->count]] = false;
}

/* Takes every step of `now`, which grows meanwhile. Those that match lead to `next`. */
static void advance(const struct pattern *pattern, struct front *now, struct front *next,
                    char character, bool is_start)
{
    for (int i = 0; i < now->count && !now->has[pattern->count]; i++) {
        int index = now->members[i];
        const struct pattern_step *step = &pattern->steps[index];
        if (step->kind == STEP_TAKE && step->characters & character_bit(character))
            add(next, index + 1);
        if (step->kind == STEP_FORK || step->kind == STEP_JUMP)
            add(now, index + step->jump);
        if (step->kind == STEP_FORK || (step->kind == STEP_AT_START && is_start) ||
            (step->kind == STEP_AT_END && !character))
            add(now, index + 1);
    }
}

bool pattern_matches(const struct pattern *pattern, const char *name, int64_t *steps)
{
    struct front fronts[2];
    for (size_t i = 0; i < COUNT_OF(fronts); i++) {
        memset(fronts[i].has, false, (size_t)pattern->count + 1);
        fronts[i].count = 0;
    }
    for (size_t at = 0;; at++) {
        struct front *now = &fronts[at % 2];
        add(now, 0);
        advance(pattern, now, &fronts[(at + 1) % 2], name[at], at == 0);
        *steps += now->count;
        if (now->has[pattern->count] || !name[at])
            return now->has[pattern->count];
        clear(now);
    }
}

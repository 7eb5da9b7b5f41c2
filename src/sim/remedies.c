#include "sim/remedies.h"

#include <string.h>

#define PRUNED_PODS_MAX 24 /* Each costs a try. */

struct search {
    struct rehearsal *rehearsal;
    change_vec *changes;
    search_limit *is_over;
    void *context;
    struct ending best; /* Of the last try that worked, which is how the dials then stay. */
    VEC(struct remedy) found;
    struct err *err;
    bool has_failed;
};

static bool apply_all(struct rehearsal *rehearsal, const void *context)
{
    const change_vec *changes = context;
    bool edits_papers = false;
    for (size_t i = 0; i < changes->count; i++)
        edits_papers |= change_apply(&changes->items[i], rehearsal);
    return edits_papers;
}

static bool works(struct search *search)
{
    struct ending ending;
    if (search->has_failed || search->is_over(search->context))
        return false;
    search->has_failed =
        !rehearsal_try(search->rehearsal, apply_all, search->changes, &ending, search->err);
    if (search->has_failed || !ending.runs)
        return false;
    search->best = ending;
    return true;
}

/* Turns the dial back again if that does not work. */
static bool try_notch(struct search *search, struct change *change, int64_t notch)
{
    int64_t before = change->notch;
    change->notch = notch;
    bool ok = works(search);
    change->notch = ok ? notch : before;
    return ok;
}

/* Each pod in turn goes behind the notch, and stays there if the rest are enough. */
static void spare_pods(struct search *search, struct change *change)
{
    const char **names = change->names.items;
    for (int64_t i = change->notch - 1; change->notch <= PRUNED_PODS_MAX && i-- > 0;) {
        const char *spared = names[i];
        int64_t last = change->notch - 1;
        names[i] = names[last];
        names[last] = spared;
        if (try_notch(search, change, last))
            continue;
        names[last] = names[i];
        names[i] = spared;
    }
}

/* It works at its present notch, and not at 0. */
static void tighten(struct search *search, struct change *change)
{
    for (int64_t failed = 0; change->notch - failed > 1;) {
        int64_t middle = failed + (change->notch - failed) / 2;
        if (!try_notch(search, change, middle))
            failed = middle;
    }
    if (change->kind == CHANGE_ENDING)
        spare_pods(search, change);
}

/* Notes how the dials stand, and turns them all back. */
static void keep_remedy(struct search *search)
{
    struct arena *arena = search->rehearsal->arena;
    struct remedy remedy = {arena_alloc(arena, search->changes->count, sizeof *remedy.steps),
                            .node = arena_strdup(arena, search->best.node), search->best.evictions,
                            .size = search->best.evictions > 0};
    for (size_t i = 0; i < search->changes->count; i++) {
        struct change *change = &search->changes->items[i];
        if (!change->notch)
            continue;
        remedy.steps[remedy.step_count++] = change_describe(change, search->rehearsal);
        remedy.size += change_size(change);
        change->notch = 0;
    }
    if (remedy.step_count)
        VEC_PUSH(&search->found, remedy);
}

/* Asking for next to nothing nearly always works, and may be of no use to anyone. */
static bool shrinks_work(const struct change *change)
{
    return change->kind == CHANGE_REQUEST || change->kind == CHANGE_MINIMUM;
}

/* Returns whether it has found one that leaves the work whole. */
static bool search_singly(struct search *search)
{
    bool keeps_work = false;
    for (size_t i = 0; i < search->changes->count; i++) {
        struct change *change = &search->changes->items[i];
        if (try_notch(search, change, change->notches)) {
            tighten(search, change);
            keep_remedy(search);
            keeps_work |= !shrinks_work(change);
        }
    }
    return keeps_work;
}

/* For a subject that several things block: make every change, then take back all that it can. */
static void search_together(struct search *search, bool may_shrink)
{
    change_vec *changes = search->changes;
    for (size_t i = 0; i < changes->count; i++) {
        struct change *change = &changes->items[i];
        change->notch = may_shrink || !shrinks_work(change) ? change->notches : 0;
    }
    if (!works(search))
        return;
    for (size_t i = changes->count; i-- > 0;)
        try_notch(search, &changes->items[i], 0);
    for (size_t i = 0; i < changes->count; i++) {
        if (changes->items[i].notch)
            tighten(search, &changes->items[i]);
    }
    keep_remedy(search);
}

static int smallest_first(const void *left, const void *right)
{
    const struct remedy *a = left;
    const struct remedy *b = right;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return strcmp(a->steps->words, b->steps->words);
}

bool remedies_find(struct rehearsal *rehearsal, change_vec *changes, search_limit *is_over,
                   void *context, struct answer *answer, struct err *err)
{
    struct search search = {rehearsal, changes, is_over, context, .err = err};
    if (!search_singly(&search))
        search_together(&search, false);
    if (!search.found.count)
        search_together(&search, true);
    VEC_SORT(&search.found, smallest_first);
    answer->has_searched = true;
    answer->remedies = ARENA_COPY(rehearsal->arena, &search.found);
    answer->remedy_count = search.found.count;
    VEC_FREE(&search.found);
    return !search.has_failed;
}

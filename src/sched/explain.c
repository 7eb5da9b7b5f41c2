#include "sched/explain.h"

#include <string.h>

#include "base/number.h"
#include "sched/trial.h"

#define GROUPS_SHOWN_MAX 8

/* The nodes whose misses read the same. */
struct group {
    const char *phrase;
    size_t nodes;
    struct miss nearest;
    const struct node *nearest_node;
};

struct misses {
    struct arena arena;
    struct map by_phrase;
    VEC(struct group *) groups;
    struct buf phrase;
    size_t nodes;
    bool hit_quota;
};

static bool is_nearer(const struct miss *miss, const struct node *node, const struct group *group)
{
    if (miss->nearest != group->nearest.nearest)
        return miss->nearest > group->nearest.nearest;
    return strcmp(node->name, group->nearest_node->name) < 0;
}

static void count_miss(struct misses *misses, const struct miss *miss, const struct node *node)
{
    buf_truncate(&misses->phrase, 0);
    miss_describe(miss, &misses->phrase);
    struct group *group = map_get(&misses->by_phrase, buf_text(&misses->phrase));
    if (!group) {
        group = arena_alloc(&misses->arena, 1, sizeof *group);
        group->phrase = arena_strdup(&misses->arena, buf_text(&misses->phrase));
        map_put(&misses->by_phrase, group->phrase, group);
        VEC_PUSH(&misses->groups, group);
    }
    if (!group->nodes++ || is_nearer(miss, node, group)) {
        group->nearest = *miss;
        group->nearest_node = node;
    }
    misses->hit_quota |= miss->cause == CAUSE_QUOTA || miss->cause == CAUSE_QUEUE;
}

static void judge_nodes(struct misses *misses, struct trial *trial)
{
    const struct ledger *ledger = trial->attempt.ledger;
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        struct node *node = ledger->nodes.items[slot];
        if (!node->spec)
            continue;
        struct miss miss;
        /* It can fit here only if the attempt to place it ran out of effort first. */
        if (trial_fits(trial, node, &miss))
            miss = (struct miss){.cause = CAUSE_SEARCH_TOO_LONG};
        count_miss(misses, &miss, node);
        misses->nodes++;
    }
}

static bool names_an_existing_node(const struct ledger *ledger, const struct node_term *term)
{
    for (size_t i = 0; i < term->name.count; i++) {
        const struct requirement *name = &term->name.items[i];
        if (name->match == MATCH_IN && name->values.count == 1)
            return ledger_get(ledger, KIND_NODE, name->values.items[0]) != NULL;
    }
    return false;
}

/* As a DaemonSet's pods are. No new node could then help. */
static bool is_pinned(const struct ledger *ledger, const struct node_selector *affinity)
{
    for (size_t i = 0; affinity && i < affinity->count; i++) {
        if (!names_an_existing_node(ledger, &affinity->items[i]))
            return false;
    }
    return affinity != NULL;
}

static int largest_first(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left;
    const struct group *b = *(struct group *const *)right;
    if (a->nodes != b->nodes)
        return a->nodes > b->nodes ? -1 : 1;
    return strcmp(a->phrase, b->phrase);
}

static void add_group(struct explanation *explanation, const struct group *group, struct buf *words)
{
    buf_truncate(words, 0);
    (group->nodes == 1 ? miss_describe_one : miss_describe)(&group->nearest, words);
    explanation_add(explanation, "%zu %s", group->nodes, buf_text(words));
    buf_truncate(words, 0);
    miss_describe_nearest(&group->nearest, group->nearest_node, words);
    explanation_add_figures(explanation, buf_text(words));
}

static void put_into_words(struct misses *misses, struct explanation *explanation)
{
    explanation_add(explanation, "0/%zu nodes: %s", misses->nodes,
                    misses->nodes ? "" : "the cluster has none");
    VEC_SORT(&misses->groups, largest_first);
    size_t untold = misses->nodes;
    for (size_t i = 0; i < misses->groups.count && i < GROUPS_SHOWN_MAX; i++) {
        const struct group *group = misses->groups.items[i];
        untold -= group->nodes;
        add_group(explanation, group, &misses->phrase);
        if (untold)
            explanation_add(explanation, ", ");
    }
    if (untold)
        explanation_add(explanation, "%zu %s other reasons", untold, untold == 1 ? "has" : "have");
}

static bool has_room_for_a_gang(const struct ledger *ledger)
{
    LIST_FOR_EACH (link, &ledger->held) {
        if (in_real_gang(CONTAINER_OF(link, struct pod, among_unbound)))
            return true;
    }
    return false;
}

static void explain_by_nodes(struct trial *trial, struct explanation *explanation)
{
    struct misses misses = {0};
    judge_nodes(&misses, trial);
    put_into_words(&misses, explanation);
    if (has_room_for_a_gang(trial->attempt.ledger))
        explanation_add(explanation, "; some room is held for a gang");
    if (misses.hit_quota)
        explanation->reason = WAIT_FOR_QUOTA;
    else if (is_pinned(trial->attempt.ledger, trial->attempt.pod->shape->node_affinity))
        explanation->reason = WAIT_FOR_NAMED_NODE;
    arena_free(&misses.arena);
    map_free(&misses.by_phrase);
    VEC_FREE(&misses.groups);
    buf_free(&misses.phrase);
}

struct explanation explain(const struct ledger *ledger, struct tables *tables,
                           const struct pod *pod, const bool *within)
{
    struct explanation explanation = {.reason = WAIT_FOR_NODE};
    struct trial trial;
    if (trial_begin(&trial, ledger, tables, pod, &explanation) &&
        trial_may_pass_ceilings(&trial, &explanation)) {
        trial.within = within;
        const struct claim *taken = claims_find_taken(&trial.attempt, trial.claims);
        if (taken)
            explanation_refuse(&explanation, WAIT_FOR_CLAIM,
                               "volume claim %s is ReadWriteOncePod, and another pod has it",
                               taken->object.key);
        else
            explain_by_nodes(&trial, &explanation);
    }
    trial_end(&trial);
    return explanation;
}

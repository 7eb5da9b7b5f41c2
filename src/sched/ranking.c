#include "sched/ranking.h"

#include <inttypes.h>
#include <stdio.h>

#include "sched/node_fit.h"
#include "sched/tastes.h"

#define FANOUT 16 /* So that siblings fill one line of the processor's cache. */
#define LEVELS_MAX 9

struct ranking {
    const struct sketchbook *sketchbook;
    struct appetite appetite;
    int32_t *levels[LEVELS_MAX]; /* The leaves first. Each is padded to whole sets of siblings. */
    size_t level_count;
};

static size_t groups_of(size_t count)
{
    return (count + FANOUT - 1) / FANOUT;
}

/* The last level is one set of siblings. */
static size_t entries_for(size_t leaves)
{
    size_t groups = groups_of(leaves);
    return groups * FANOUT + (groups > 1 ? entries_for(groups) : 0);
}

static void find_levels(struct ranking *ranking, int32_t *entries)
{
    size_t groups = ranking->sketchbook->count;
    do {
        groups = groups_of(groups);
        ranking->levels[ranking->level_count++] = entries;
        entries += groups * FANOUT;
    } while (groups > 1);
}

static int32_t highest(const int32_t *siblings)
{
    int32_t most = NO_ENTRY;
    for (size_t i = 0; i < FANOUT; i++)
        most = siblings[i] > most ? siblings[i] : most;
    return most;
}

/* Siblings are compared again only when the highest of them falls. */
static void set_leaf(struct ranking *ranking, size_t index, int32_t score)
{
    for (size_t level = 0;; level++, index /= FANOUT) {
        int32_t *entries = ranking->levels[level];
        int32_t old = entries[index];
        entries[index] = score;
        if (old == score || level + 1 == ranking->level_count)
            return;
        int32_t parent = ranking->levels[level + 1][index / FANOUT];
        if (score >= parent)
            continue;
        if (old < parent)
            return;
        score = highest(&entries[index - index % FANOUT]);
    }
}

static int32_t leaf_for(const struct ranking *ranking, size_t place, struct extent room)
{
    return extent_covers(room, ranking->appetite.need)
               ? score_node(&ranking->appetite, &ranking->sketchbook->sketches[place])
               : NO_ENTRY;
}

/* A picky shape would otherwise strike out most nodes one by one. */
static void fill_leaves(struct ranking *ranking, const struct attempt *attempt)
{
    const struct sketchbook *sketchbook = ranking->sketchbook;
    const int32_t *to_taste = tastes_table(attempt->tables, attempt->ledger, attempt->pod->shape);
    for (size_t place = 0; place < sketchbook->count; place++) {
        const struct sketch *sketch = &sketchbook->sketches[place];
        ranking->levels[0][place] =
            to_taste[sketch->slot] > 0 ? leaf_for(ranking, place, sketch->room) : NO_ENTRY;
    }
}

static void rank_all(struct ranking *ranking, const struct attempt *attempt)
{
    fill_leaves(ranking, attempt);
    size_t count = ranking->sketchbook->count;
    for (size_t level = 0; level < ranking->level_count; level++, count = groups_of(count)) {
        int32_t *entries = ranking->levels[level];
        for (size_t i = 0; level && i < count; i++)
            entries[i] = highest(&ranking->levels[level - 1][i * FANOUT]);
        for (size_t i = count; i % FANOUT; i++)
            entries[i] = NO_ENTRY;
    }
}

static void read_journal(struct ranking *ranking, uint64_t from)
{
    const struct sketchbook *sketchbook = ranking->sketchbook;
    size_t index = from % sketchbook->count;
    for (uint64_t left = sketchbook->journal_length - from; left; left--) {
        const struct journal_entry *entry = &sketchbook->journal[index];
        if (entry->place != SUPERSEDED)
            set_leaf(ranking, entry->place, leaf_for(ranking, entry->place, entry->room));
        index = index + 1 == sketchbook->count ? 0 : index + 1;
    }
}

static void open_ranking(struct ranking *ranking, const struct attempt *attempt)
{
    const struct sketchbook *sketchbook = &attempt->tables->sketchbook;
    const struct shape *shape = attempt->pod->shape;
    char key[sizeof "rank 18446744073709551615"];
    snprintf(key, sizeof key, "rank %" PRIu64, shape->serial);
    struct node_table *table =
        tables_open(attempt->tables, attempt->ledger, key, entries_for(sketchbook->count));
    *ranking = (struct ranking){sketchbook, .appetite = appetite_of(shape, &sketchbook->forecast)};
    find_levels(ranking, table->entries);
    if (table->edition != sketchbook->edition ||
        sketchbook->journal_length - table->as_of > sketchbook->count)
        rank_all(ranking, attempt);
    else
        read_journal(ranking, table->as_of);
    table->edition = sketchbook->edition;
    table->as_of = sketchbook->journal_length;
}

/* The place of the first leaf that has the score, which must be the highest. */
static size_t find_leaf(const struct ranking *ranking, int32_t score)
{
    size_t index = 0;
    for (size_t level = ranking->level_count; level-- > 0;) {
        index *= FANOUT;
        while (ranking->levels[level][index] != score)
            index++;
    }
    return index;
}

struct node *ranking_best(const struct attempt *attempt)
{
    struct sketchbook *sketchbook = &attempt->tables->sketchbook;
    sketchbook_update(sketchbook, attempt->ledger);
    if (!sketchbook->count)
        return NULL;
    struct ranking ranking;
    open_ranking(&ranking, attempt);
    const int32_t *top = ranking.levels[ranking.level_count - 1];
    for (int32_t score; (score = highest(top)) != NO_ENTRY;) {
        size_t place = find_leaf(&ranking, score);
        struct node *node = sketchbook->forecast.lineup.nodes.items[place];
        if (node_could_fit(attempt->pod->shape, node, attempt->effort))
            return node;
        set_leaf(&ranking, place, NO_ENTRY);
    }
    return NULL;
}

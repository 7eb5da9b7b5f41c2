/*
 * A sketch of every node, kept up to date, and a journal of which have changed. Each shape's
 * ranking reads the journal from where it left off, and most entries need no look at the sketch
 * itself.
 */
#pragma once

#include "sched/score.h"

#define SUPERSEDED UINT32_MAX /* As the place of an entry whose node has a later one. */

struct journal_entry {
    uint32_t place;
    struct extent room;
};

/* All zero is that of an empty ledger. Free it before the ledger. */
struct sketchbook {
    struct forecast forecast;
    uint64_t edition;              /* Of the forecast that the sketches were made with. */
    uint64_t as_of;                /* The ledger's clock. */
    size_t count;                  /* Of nodes, and of the items in each of these: */
    struct sketch *sketches;       /* By place. */
    uint64_t *latest_entries;      /* By place; how long the journal was after its last entry. */
    struct journal_entry *journal; /* A ring that holds the last entries. */
    uint64_t journal_length;
};

/* No pod may be lifted meanwhile. */
void sketchbook_update(struct sketchbook *sketchbook, const struct ledger *ledger);
void sketchbook_free(struct sketchbook *sketchbook);

/* For a node of the lineup, as of the last update. */
const struct sketch *sketchbook_get(const struct sketchbook *sketchbook, const struct node *node);

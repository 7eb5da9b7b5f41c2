#include "sched/sketchbook.h"

static void free_arrays(struct sketchbook *sketchbook)
{
    free(sketchbook->sketches);
    free(sketchbook->latest_entries);
    free(sketchbook->journal);
}

static void sketch_all(struct sketchbook *sketchbook)
{
    const struct lineup *lineup = &sketchbook->forecast.lineup;
    free_arrays(sketchbook);
    sketchbook->edition = sketchbook->forecast.edition;
    sketchbook->count = lineup->nodes.count;
    sketchbook->sketches = mem_alloc(sketchbook->count, sizeof *sketchbook->sketches);
    sketchbook->latest_entries = mem_alloc(sketchbook->count, sizeof *sketchbook->latest_entries);
    sketchbook->journal = mem_alloc(sketchbook->count, sizeof *sketchbook->journal);
    sketchbook->journal_length = 0;
    for (size_t place = 0; place < sketchbook->count; place++)
        sketch_node(&sketchbook->sketches[place], lineup->nodes.items[place],
                    &sketchbook->forecast);
}

static void sketch_again(struct sketchbook *sketchbook, const struct node *node)
{
    uint32_t place = sketchbook->forecast.lineup.berths[node->slot].place;
    uint64_t latest = sketchbook->latest_entries[place];
    if (latest && sketchbook->journal_length - latest < sketchbook->count)
        sketchbook->journal[(latest - 1) % sketchbook->count].place = SUPERSEDED;
    sketch_node(&sketchbook->sketches[place], node, &sketchbook->forecast);
    sketchbook->journal[sketchbook->journal_length++ % sketchbook->count] =
        (struct journal_entry){place, sketchbook->sketches[place].room};
    sketchbook->latest_entries[place] = sketchbook->journal_length;
}

void sketchbook_update(struct sketchbook *sketchbook, const struct ledger *ledger)
{
    forecast_update(&sketchbook->forecast, ledger);
    if (sketchbook->edition != sketchbook->forecast.edition) {
        sketch_all(sketchbook);
    } else {
        const struct node *node = NULL;
        while ((node = ledger_next_changed(ledger, node, sketchbook->as_of))) {
            if (node->spec)
                sketch_again(sketchbook, node);
        }
    }
    sketchbook->as_of = ledger->clock;
}

void sketchbook_free(struct sketchbook *sketchbook)
{
    forecast_free(&sketchbook->forecast);
    free_arrays(sketchbook);
    *sketchbook = (struct sketchbook){0};
}

const struct sketch *sketchbook_get(const struct sketchbook *sketchbook, const struct node *node)
{
    return &sketchbook->sketches[sketchbook->forecast.lineup.berths[node->slot].place];
}

#include "sched/tables.h"

/* As many tables as 16 MB hold, but never fewer than a production trace has shapes (151). */
#define ENTRIES_KEPT (4 << 20)
#define TABLES_KEPT_LEAST 256
#define TABLES_KEPT_MOST 4096

static void drop_oldest(struct tables *tables)
{
    struct node_table *table = CONTAINER_OF(list_pop(&tables->by_use), struct node_table, by_use);
    map_remove(&tables->by_key, table->key);
    free(table->entries);
    free(table->key);
    free(table);
}

static bool is_full(const struct tables *tables, const struct ledger *ledger)
{
    size_t count = tables->by_use.count;
    return count >= TABLES_KEPT_MOST ||
           (count >= TABLES_KEPT_LEAST && count * ledger->nodes.count >= ENTRIES_KEPT);
}

struct node_table *tables_open(struct tables *tables, const struct ledger *ledger, const char *key,
                               size_t count)
{
    struct node_table *table = map_get(&tables->by_key, key);
    if (!table) {
        while (is_full(tables, ledger))
            drop_oldest(tables);
        table = mem_alloc(1, sizeof *table);
        table->key = mem_strdup(key);
        map_put(&tables->by_key, table->key, table);
    }
    list_append(&tables->by_use, &table->by_use);
    if (table->count < count)
        table->entries = mem_resize(table->entries, count, sizeof *table->entries);
    while (table->count < count)
        table->entries[table->count++] = NO_ENTRY;
    return table;
}

/* The entries of nodes that changed after this time are stale. */
static uint64_t fresh_until(const struct node_table *table, const struct ledger *ledger,
                            struct table_spec spec)
{
    if (spec.edition != table->edition ||
        (spec.reads_namespaces && ledger->changed[KIND_NAMESPACE] > table->as_of))
        return 0;
    if (spec.ignores_pods)
        return ledger->changed[KIND_NODE] > table->as_of ? 0 : ledger->clock;
    return table->as_of;
}

const int32_t *tables_get(struct tables *tables, const struct ledger *ledger,
                          struct table_spec spec)
{
    struct node_table *table = tables_open(tables, ledger, spec.key, ledger->nodes.count);
    uint64_t since = fresh_until(table, ledger, spec);
    const struct node *node = NULL;
    while ((node = ledger_next_changed(ledger, node, since)))
        table->entries[node->slot] = node->spec ? spec.entry(spec.context, node) : NO_ENTRY;
    table->as_of = ledger->clock;
    table->edition = spec.edition;
    return table->entries;
}

const int32_t *tables_copy(struct tables *tables, const struct ledger *ledger,
                           struct table_spec spec, struct arena *arena)
{
    return arena_copy(arena, tables_get(tables, ledger, spec), ledger->nodes.count,
                      sizeof(int32_t));
}

void tables_free(struct tables *tables)
{
    while (tables->by_use.count)
        drop_oldest(tables);
    map_free(&tables->by_key);
    sketchbook_free(&tables->sketchbook);
}

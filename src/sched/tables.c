#include "sched/tables.h"

/* As many tables as 16 MB hold, but never fewer than a production trace has shapes (91). */
#define ENTRIES_KEPT (4 << 20)
#define TABLES_KEPT_LEAST 128
#define TABLES_KEPT_MOST 4096

struct table {
    char *key;
    uint64_t as_of; /* The ledger's clock. */
    VEC(int32_t) entries;
    struct link by_use;
};

static void drop_oldest(struct tables *tables)
{
    struct table *table = CONTAINER_OF(list_pop(&tables->by_use), struct table, by_use);
    map_remove(&tables->by_key, table->key);
    VEC_FREE(&table->entries);
    free(table->key);
    free(table);
}

static bool is_full(const struct tables *tables, const struct ledger *ledger)
{
    size_t count = tables->by_use.count;
    return count >= TABLES_KEPT_MOST ||
           (count >= TABLES_KEPT_LEAST && count * ledger->nodes.count >= ENTRIES_KEPT);
}

static struct table *open_table(struct tables *tables, const struct ledger *ledger, const char *key)
{
    struct table *table = map_get(&tables->by_key, key);
    if (!table) {
        while (is_full(tables, ledger))
            drop_oldest(tables);
        table = mem_alloc(1, sizeof *table);
        table->key = mem_strdup(key);
        map_put(&tables->by_key, table->key, table);
    }
    list_append(&tables->by_use, &table->by_use);
    while (table->entries.count < ledger->nodes.count)
        VEC_PUSH(&table->entries, NO_ENTRY);
    return table;
}

/* The entries of nodes that changed after this time are stale. */
static uint64_t fresh_until(const struct table *table, const struct ledger *ledger,
                            struct table_spec spec)
{
    if (spec.reads_namespaces && ledger->changed[KIND_NAMESPACE] > table->as_of)
        return 0;
    if (spec.ignores_pods)
        return ledger->changed[KIND_NODE] > table->as_of ? 0 : ledger->clock;
    return table->as_of;
}

const int32_t *tables_get(struct tables *tables, const struct ledger *ledger,
                          struct table_spec spec)
{
    struct table *table = open_table(tables, ledger, spec.key);
    uint64_t since = fresh_until(table, ledger, spec);
    const struct node *node = NULL;
    while ((node = ledger_next_changed(ledger, node, since)))
        table->entries.items[node->slot] = node->spec ? spec.entry(spec.context, node) : NO_ENTRY;
    table->as_of = ledger->clock;
    return table->entries.items;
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
}

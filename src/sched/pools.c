#include "sched/pools.h"

#include "sched/node_fit.h"
#include "sched/tastes.h"

/* Takes over `key`. */
static struct pool *open_pool(struct pools *pools, const struct lineup *lineup, struct shape *shape,
                              char *key)
{
    struct pool *pool = mem_alloc(1, sizeof *pool);
    pool->key = key;
    pool->shape = shape_hold(shape);
    pool->has = mem_alloc(lineup->berth_count, sizeof *pool->has);
    for (size_t place = 0; place < lineup->nodes.count; place++) {
        const struct node *node = lineup->nodes.items[place];
        uint32_t kind = lineup->berths[node->slot].kind;
        pool->has[node->slot] = node_is_selected(shape, node->spec);
        if (pool->has[node->slot] && kind != NO_KIND)
            pool->cards[kind] += lineup->kinds.items[kind].cards_each;
    }
    map_put(&pools->by_key, pool->key, pool);
    return pool;
}

/* NULL if there are too many. */
static const struct pool *pool_of(struct pools *pools, const struct lineup *lineup,
                                  struct shape *shape)
{
    struct buf key = {0};
    tastes_describe_selectors(shape, &key);
    const struct pool *pool = map_get(&pools->by_key, buf_text(&key));
    if (!pool && pools->by_key.count < POOLS_MAX)
        pool = open_pool(pools, lineup, shape, buf_take(&key));
    buf_free(&key);
    return pool;
}

void pools_count_cards(struct pools *pools, const struct lineup *lineup, struct shape *shape,
                       int64_t cards[NODE_KINDS_MAX])
{
    const struct pool *pool = pool_of(pools, lineup, shape);
    for (size_t i = 0; i < lineup->kinds.count; i++) {
        const struct node_kind *kind = &lineup->kinds.items[i];
        if (pool)
            cards[i] = pool->cards[i];
        else
            cards[i] = node_is_selected(shape, kind->sample->spec) ? kind->cards : 0;
    }
}

static bool has_moved(const struct pools *pools, const struct node *node)
{
    MAP_FOR_EACH (entry, &pools->by_key) {
        const struct pool *pool = entry->value;
        if (pool->has[node->slot] != node_is_selected(pool->shape, node->spec))
            return true;
    }
    return false;
}

bool pools_are_stale(const struct pools *pools, const struct ledger *ledger, uint64_t since)
{
    if (ledger->changed[KIND_NODE] <= since)
        return false;
    const struct node *node = NULL;
    while ((node = ledger_next_changed(ledger, node, since))) {
        if (node->spec && node->respecified > since && has_moved(pools, node))
            return true;
    }
    return false;
}

void pools_free(struct pools *pools)
{
    MAP_FOR_EACH (entry, &pools->by_key) {
        struct pool *pool = entry->value;
        shape_release(pool->shape);
        free(pool->has);
        free(pool->key);
        free(pool);
    }
    map_free(&pools->by_key);
    *pools = (struct pools){0};
}

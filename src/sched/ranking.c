#include "sched/ranking.h"

#include "sched/node_fit.h"
#include "sched/score.h"

/* Alibaba's production trace has 91 shapes. At 5,000 nodes this many take 5 MB. */
#define RANKINGS_MAX 256

struct ranking {
    struct shape *shape; /* Held. */
    uint64_t as_of;      /* The ledger's clock. */
    VEC(int32_t) scores;
    struct link by_use;
};

static void drop_oldest(struct rankings *rankings)
{
    struct ranking *ranking = CONTAINER_OF(list_pop(&rankings->by_use), struct ranking, by_use);
    map_remove(&rankings->by_shape, ranking->shape->key);
    shape_release(ranking->shape);
    VEC_FREE(&ranking->scores);
    free(ranking);
}

static struct ranking *open_ranking(struct rankings *rankings, struct shape *shape)
{
    struct ranking *ranking = map_get(&rankings->by_shape, shape->key);
    if (!ranking) {
        if (rankings->by_use.count == RANKINGS_MAX)
            drop_oldest(rankings);
        ranking = mem_alloc(1, sizeof *ranking);
        ranking->shape = shape_hold(shape);
        map_put(&rankings->by_shape, shape->key, ranking);
    }
    list_append(&rankings->by_use, &ranking->by_use);
    return ranking;
}

const int32_t *rankings_get(struct rankings *rankings, const struct ledger *ledger,
                            struct shape *shape, struct effort *effort)
{
    struct ranking *ranking = open_ranking(rankings, shape);
    while (ranking->scores.count < ledger->nodes.count)
        VEC_PUSH(&ranking->scores, NO_FIT);
    const struct node *node = NULL;
    while ((node = ledger_next_changed(ledger, node, ranking->as_of))) {
        bool fits = node_could_fit(shape, node, effort);
        ranking->scores.items[node->slot] = fits ? score_node(shape, node) : NO_FIT;
    }
    ranking->as_of = ledger->clock;
    return ranking->scores.items;
}

void rankings_free(struct rankings *rankings)
{
    while (rankings->by_use.count)
        drop_oldest(rankings);
    map_free(&rankings->by_shape);
}

/* What must hold of the scheduler's books, whatever objects they were made from. */
#include "base/number.h"
#include "fuzz.h"
#include "sched/repairs.h"

static void check_room(const struct pod *pod)
{
    const struct node *node = pod->node;
    for (size_t i = 0; i < pod->holding.charge_count; i++) {
        const struct charge *charge = &pod->holding.charges[i];
        size_t card = node_find_card(node->spec, pod->shape->family, charge->card_id);
        CHECK(card < node->spec->card_count);
        struct share left = share_subtract(node->spec->cards[card].capacity, node->booked[card]);
        CHECK(node->spec->cards[card].partitioned ||
              (left.slots >= 0 && (left.memory_mib >= 0 || !charge->share.memory_mib) &&
               (left.cores >= 0 || !charge->share.cores)));
    }
}

static void check_vacant(const struct node *node)
{
    CHECK(!node->pods.count && !node->unrecorded_pods);
    for (size_t i = 0; i < node->accounts.count; i++)
        CHECK(!node->accounts.items[i].booked && !node->accounts.items[i].held);
    for (size_t card = 0; node->spec && card < node->spec->card_count; card++)
        CHECK(share_equal(node_card_used(node, card), (struct share){0}));
}

static void check_idle(const struct queue *queue)
{
    for (enum book book = 0; book < BOOK_COUNT; book++) {
        for (size_t i = 0; i < queue->books[book].sums.count; i++)
            CHECK(!queue->books[book].sums.items[i].milli);
    }
}

void check_books(struct sched *sched)
{
    LIST_FOR_EACH (link, &sched->ledger.reserved)
        check_room(CONTAINER_OF(link, struct pod, among_unbound));
    sched_begin_list(sched, KIND_POD);
    sched_end_list(sched, KIND_POD, 0);
    sched_abandon(sched, 0);
    repairs_expire_stand_ins(sched, NEVER - 1);
    MAP_FOR_EACH (entry, &sched->ledger.nodes_by_name)
        check_vacant(entry->value);
    MAP_FOR_EACH (entry, &sched->ledger.gangs.queues.by_name)
        check_idle(entry->value);
}

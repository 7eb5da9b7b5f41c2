#include "node/preference.h"

/* A ware, and how many of its ids are free and how many are to be taken. */
struct pile {
    const struct ware *ware;
    int64_t free, taken;
};

struct piles {
    struct pile *items;
    size_t count;
};

static struct pile *pile_of(struct piles piles, const struct offer *offer, const char *id)
{
    const struct ware *ware = offer_ware(offer, id);
    return ware ? &piles.items[ware - offer->wares.items] : NULL;
}

static bool is_required(const Kubelet__Menu *menu, const char *id)
{
    return strings_contain(
        (struct strings){(const char **)menu->required_ids, menu->n_required_ids}, id);
}

/* The required ids count as taken. */
static struct piles count_piles(const struct offer *offer, const Kubelet__Menu *menu,
                                struct arena *arena)
{
    struct piles piles = {arena_alloc(arena, offer->wares.count, sizeof *piles.items),
                          offer->wares.count};
    for (size_t i = 0; i < piles.count; i++)
        piles.items[i].ware = &offer->wares.items[i];
    for (size_t i = 0; i < menu->n_free_ids; i++) {
        struct pile *pile = pile_of(piles, offer, menu->free_ids[i]);
        if (!pile)
            continue;
        pile->free++;
        pile->taken += is_required(menu, menu->free_ids[i]);
    }
    return piles;
}

static void choose(Kubelet__Choice *choice, struct pile *pile, char *id)
{
    choice->ids[choice->n_ids++] = id;
    if (pile)
        pile->taken--;
}

/* Uses up the piles' counts of what is to be taken. */
static Kubelet__Choice *name_ids(struct piles piles, const struct offer *offer,
                                 const Kubelet__Menu *menu, struct arena *arena)
{
    Kubelet__Choice choice = KUBELET__CHOICE__INIT;
    choice.ids = arena_alloc(arena, menu->n_free_ids + menu->n_required_ids, sizeof *choice.ids);
    for (size_t i = 0; i < menu->n_required_ids; i++)
        choose(&choice, pile_of(piles, offer, menu->required_ids[i]), menu->required_ids[i]);
    for (size_t i = 0; i < menu->n_free_ids && (int64_t)choice.n_ids < menu->count; i++) {
        struct pile *pile = pile_of(piles, offer, menu->free_ids[i]);
        if (pile && pile->taken > 0 && !is_required(menu, menu->free_ids[i]))
            choose(&choice, pile, menu->free_ids[i]);
    }
    return arena_copy(arena, &choice, 1, sizeof choice);
}

Kubelet__Choice *preference_for_seats(const struct offer *offer, const Kubelet__Menu *menu,
                                      struct seats seats, struct arena *arena)
{
    struct piles piles = count_piles(offer, menu, arena);
    for (struct pile *pile = piles.items; pile < piles.items + piles.count; pile++) {
        pile->taken = 0;
        for (size_t i = 0; i < seats.count; i++)
            pile->taken += seats.items[i].card->gpu == pile->ware->gpu;
    }
    return name_ids(piles, offer, menu, arena);
}

struct picking {
    const struct catalog *catalog;
    struct piles piles;
};

static int64_t links_to_taken(const struct picking *picking, const struct pile *from)
{
    int64_t sum = 0;
    for (const struct pile *to = picking->piles.items;
         to < picking->piles.items + picking->piles.count; to++) {
        if (to->taken && to->ware->gpu != from->ware->gpu)
            sum += from->ware->gpu->link_scores[to->ware->gpu - picking->catalog->machine->gpus];
    }
    return sum;
}

static bool is_better(const struct picking *picking, const struct pile *a, const struct pile *b)
{
    if (a->taken != b->taken)
        return a->taken < b->taken;
    if (a->free != b->free)
        return picking->catalog->settings->packs_replicas ? a->free < b->free : a->free > b->free;
    return links_to_taken(picking, a) > links_to_taken(picking, b);
}

/* Returns the sum of the links among what it adds and what was taken before. */
static int64_t take_greedily(struct picking *picking, int64_t count)
{
    int64_t links = 0;
    for (; count > 0; count--) {
        struct pile *best = NULL;
        for (struct pile *pile = picking->piles.items;
             pile < picking->piles.items + picking->piles.count; pile++) {
            if (pile->taken < pile->free && (!best || is_better(picking, pile, best)))
                best = pile;
        }
        if (!best)
            break;
        links += links_to_taken(picking, best);
        best->taken++;
    }
    return links;
}

static struct picking copy_of(const struct picking *picking, struct arena *arena)
{
    return (struct picking){picking->catalog,
                            {ARENA_COPY(arena, &picking->piles), picking->piles.count}};
}

/* The first of several whole cards decides how well the rest can be linked, so each is tried. */
Kubelet__Choice *preference_for_picks(const struct catalog *catalog, const struct offer *offer,
                                      const Kubelet__Menu *menu, struct arena *arena)
{
    const struct picking start = {catalog, count_piles(offer, menu, arena)};
    int64_t count = menu->count - (int64_t)menu->n_required_ids;
    struct picking best = copy_of(&start, arena);
    int64_t best_links = take_greedily(&best, count);
    bool tries_each = count > 1 && !offer->separator && !menu->n_required_ids;
    for (size_t first = 0; tries_each && first < start.piles.count; first++) {
        if (!start.piles.items[first].free)
            continue;
        struct picking other = copy_of(&start, arena);
        other.piles.items[first].taken++;
        int64_t links = take_greedily(&other, count - 1);
        if (links > best_links) {
            best = other;
            best_links = links;
        }
    }
    return name_ids(best.piles, offer, menu, arena);
}

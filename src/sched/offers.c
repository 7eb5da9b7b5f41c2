#include "sched/offers.h"

#include "base/number.h"

struct offer {
    char *uid, *stand_in_key;
    int64_t expires_ms;
    struct link by_expiry;
};

void offers_make(struct offers *offers, struct ledger *ledger, struct pod *stand_in,
                 struct node *node, struct grants grants, int64_t expires_ms)
{
    struct object *object = &stand_in->object;
    struct offer *offer = mem_alloc(1, sizeof *offer);
    offer->uid = mem_strdup(object->key);
    offer->stand_in_key = text_printf("offer %s", object->key);
    offer->expires_ms = expires_ms;
    map_put(&offers->by_uid, offer->uid, offer);
    list_append(&offers->by_expiry, &offer->by_expiry);

    object->key = arena_strdup(&object->arena, offer->stand_in_key);
    stand_in->node_name = NULL;
    stand_in->stand_in = true;
    stand_in->finished = stand_in->terminating = false;
    CHECK(ledger_put(ledger, object));
    ledger_hold(ledger, stand_in, node, grants);
}

struct pod *offers_find(const struct offers *offers, const struct ledger *ledger, const char *uid)
{
    const struct offer *offer = map_get(&offers->by_uid, uid);
    return offer ? ledger_pod(ledger, offer->stand_in_key) : NULL;
}

void offers_drop(struct offers *offers, struct ledger *ledger, const char *uid)
{
    struct offer *offer = map_remove(&offers->by_uid, uid);
    if (!offer)
        return;
    ledger_remove(ledger, KIND_POD, offer->stand_in_key);
    list_remove(&offer->by_expiry);
    free(offer->uid);
    free(offer->stand_in_key);
    free(offer);
}

void offers_join_list(const struct offers *offers, struct ledger *ledger)
{
    MAP_FOR_EACH (entry, &offers->by_uid)
        offers_find(offers, ledger, entry->key)->object.listing = ledger->listing[KIND_POD];
}

static const struct offer *oldest(const struct offers *offers)
{
    return CONTAINER_OF(offers->by_expiry.first, struct offer, by_expiry);
}

void offers_expire(struct offers *offers, struct ledger *ledger, int64_t now_ms)
{
    while (offers->by_expiry.count && offers_deadline(offers) <= now_ms)
        offers_drop(offers, ledger, oldest(offers)->uid);
    if (now_ms == NEVER)
        map_free(&offers->by_uid);
}

int64_t offers_deadline(const struct offers *offers)
{
    return offers->by_expiry.count ? oldest(offers)->expires_ms : NEVER;
}

#include "model/card.h"

#include "base/number.h"
#include "base/quantity.h"

struct share peak_add(struct peak *peak, enum container_role role, struct share container)
{
    struct share running = share_add(peak->lasting, container);
    if (role == ROLE_LASTING)
        peak->lasting = running;
    peak->most.slots = max64(peak->most.slots, running.slots);
    peak->most.memory_mib = max64(peak->most.memory_mib, running.memory_mib);
    peak->most.cores = max64(peak->most.cores, running.cores);
    return running;
}

/* Never 0, which a limiter would read as no limit. */
static int64_t percent_of(int64_t whole, int64_t percent)
{
    return max64(1, whole * percent / WHOLE_PERCENT);
}

struct share card_request_share(const struct card_request *request, const struct card *card)
{
    struct share share = {.slots = 1, .memory_mib = request->memory_mib, .cores = request->cores};
    if (request->memory_percent)
        share.memory_mib = percent_of(card->capacity.memory_mib, request->memory_percent);
    if (request->cores && card->family->cores_in_units)
        share.cores = percent_of(card->capacity.cores, request->cores);
    return share;
}

struct share card_requests_least_charge(struct card_requests requests)
{
    struct peak peak = {0};
    for (size_t i = 0; i < requests.count; i++) {
        const struct card_request *request = &requests.items[i];
        struct share share = {.memory_mib = request->count * request->memory_mib,
                              .cores = request->count * request->cores};
        peak_add(&peak, request->role, share);
    }
    return peak.most;
}

bool card_request_is_whole(const struct card_request *request)
{
    return !request->memory_mib && request->memory_percent == WHOLE_PERCENT &&
           request->cores == WHOLE_PERCENT;
}

int64_t card_percent(const struct card *card, int64_t cores)
{
    int64_t units = card->capacity.cores;
    return card->family->cores_in_units && units ? (cores * WHOLE_PERCENT + units - 1) / units
                                                 : cores;
}

int64_t card_bytes(const struct card *card, int64_t amount)
{
    return min64(card_mib(card, amount), INT64_MAX / MIB) * MIB;
}

static const struct partition *partition_copy(const struct partition *partition,
                                              struct arena *arena)
{
    if (!partition)
        return NULL;
    struct partition *copy = arena_copy(arena, partition, 1, sizeof *copy);
    copy->name = arena_strdup(arena, partition->name);
    return copy;
}

struct grants grants_copy(struct grants grants, struct arena *arena)
{
    struct grants copy = {arena_alloc(arena, grants.count, sizeof *copy.items), grants.count};
    for (size_t i = 0; i < grants.count; i++) {
        copy.items[i] = grants.items[i];
        copy.items[i].card_id = arena_strdup(arena, grants.items[i].card_id);
        copy.items[i].partition = partition_copy(grants.items[i].partition, arena);
    }
    return copy;
}

static struct charge charge_for(const char *card_id, struct card_requests requests,
                                struct grants grants)
{
    struct peak peak = {0};
    for (size_t i = 0; i < grants.count; i++) {
        const struct grant *grant = &grants.items[i];
        if (text_equal(grant->card_id, card_id))
            peak_add(&peak, requests.items[grant->request].role,
                     (struct share){1, grant->memory_mib, grant->cores});
    }
    return (struct charge){card_id, peak.most};
}

static bool is_charged(const struct holding *holding, const char *card_id)
{
    for (size_t i = 0; i < holding->charge_count; i++) {
        if (text_equal(holding->charges[i].card_id, card_id))
            return true;
    }
    return false;
}

struct holding holding_make(struct arena *arena, struct card_requests requests,
                            struct grants grants)
{
    struct holding holding = {.grants = grants};
    holding.charges = arena_alloc(arena, grants.count, sizeof *holding.charges);
    for (size_t i = 0; i < grants.count; i++) {
        const char *card_id = grants.items[i].card_id;
        if (!is_charged(&holding, card_id))
            holding.charges[holding.charge_count++] = charge_for(card_id, requests, grants);
    }
    return holding;
}

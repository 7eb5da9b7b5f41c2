#include "node/carver.h"

#include "base/log.h"
#include "base/number.h"
#include "dialect/hami_mig.h"

#define RETRY_FIRST_MS 100
#define RETRY_MOST_MS (30 * SECOND_MS)

/* An instance to destroy, or else one to make. */
struct chore {
    const struct gpu *gpu;
    const struct mig_instance *instance;
    const struct partition *partition;
    bool is_urgent; /* A pod waits for it. */
};

typedef VEC(struct chore) chore_vec;

/* What the live pods' records say of one card. */
struct wishes {
    VEC(const struct partition *) kept, needed;
    bool are_unclear; /* Some pod may have any of its instances. */
};

static void add_wishes(struct wishes *wishes, const struct gpu *gpu, const struct tenant *tenant)
{
    struct grants grants = tenant->pod->holding.grants;
    wishes->are_unclear |= tenant->is_admitted && !grants.count;
    for (const struct grant *grant = grants.items; grant < grants.items + grants.count; grant++) {
        if (!text_equal(grant->card_id, gpu->uuid))
            continue;
        if (!grant->partition || grant->partition->layout != PLACED_LAYOUT)
            wishes->are_unclear |= tenant->is_admitted;
        else if (tenant->is_pinned || tenant->is_admitted)
            VEC_PUSH(&wishes->kept, grant->partition);
        if (tenant->is_pinned && grant->partition && !partition_instance(gpu, grant->partition) &&
            partition_profile(gpu, grant->partition))
            VEC_PUSH(&wishes->needed, grant->partition);
    }
}

static bool is_kept(const struct wishes *wishes, const struct gpu *gpu,
                    const struct mig_instance *instance)
{
    for (size_t i = 0; i < wishes->kept.count; i++) {
        if (partition_instance(gpu, wishes->kept.items[i]) == instance)
            return true;
    }
    return wishes->are_unclear;
}

static bool overlaps(const struct mig_instance *instance, const struct partition *partition)
{
    return placements_overlap(instance->placement, placement_of(partition));
}

static void plan_card(const struct gpu *gpu, const struct wishes *wishes, chore_vec *chores)
{
    const struct mig_instance *end = gpu->instances + gpu->instance_count;
    for (size_t i = 0; i < wishes->needed.count; i++) {
        bool is_free = true;
        for (const struct mig_instance *instance = gpu->instances; instance < end; instance++)
            is_free &= !overlaps(instance, wishes->needed.items[i]);
        if (is_free)
            VEC_PUSH(chores, (struct chore){gpu, NULL, wishes->needed.items[i], true});
    }
    for (const struct mig_instance *instance = gpu->instances; instance < end; instance++) {
        bool is_in_way = false;
        for (size_t i = 0; i < wishes->needed.count; i++)
            is_in_way |= overlaps(instance, wishes->needed.items[i]);
        if (!is_kept(wishes, gpu, instance))
            VEC_PUSH(chores, (struct chore){gpu, instance, .is_urgent = is_in_way});
    }
}

static chore_vec plan(const struct catalog *catalog, const struct tenants *tenants)
{
    chore_vec chores = {0};
    for (const struct shared_card *card = catalog->cards.items;
         card < catalog->cards.items + catalog->cards.count; card++) {
        if (!card->is_partitioned || card->gpu->ailment != AILMENT_NONE)
            continue;
        struct wishes wishes = {0};
        MAP_FOR_EACH (entry, &tenants->by_key) {
            const struct tenant *tenant = entry->value;
            if (tenant->pod && !tenant->is_finished && !tenant->is_refused)
                add_wishes(&wishes, card->gpu, tenant);
        }
        plan_card(card->gpu, &wishes, &chores);
        VEC_FREE(&wishes.kept);
        VEC_FREE(&wishes.needed);
    }
    return chores;
}

/* After a failure another goes first, so that one that cannot be done holds up no other. */
static const struct chore *choose(const struct carver *carver, const chore_vec *chores)
{
    size_t urgent = 0;
    for (size_t i = 0; i < chores->count; i++)
        urgent += chores->items[i].is_urgent;
    size_t turn = (size_t)carver->failures % (urgent ? urgent : chores->count);
    const struct chore *chore = chores->items;
    while ((urgent && !chore->is_urgent) || turn-- > 0)
        chore++;
    return chore;
}

static void order(struct carver *carver, const struct chore *chore)
{
    const struct gpu *gpu = chore->gpu;
    carver->has_ordered = true;
    if (chore->instance) {
        log_write(carver->failures ? LEVEL_DEBUG : LEVEL_INFO,
                  "destroying the %s instance at slice %jd of card %s", chore->instance->name,
                  (intmax_t)chore->instance->placement.start, gpu->uuid);
        driver_destroy_instance(carver->driver, gpu, chore->instance);
    } else {
        log_write(carver->failures ? LEVEL_DEBUG : LEVEL_INFO,
                  "making a %s instance at slice %jd of card %s", chore->partition->name,
                  (intmax_t)chore->partition->start, gpu->uuid);
        driver_make_instance(carver->driver, gpu, partition_profile(gpu, chore->partition),
                             placement_of(chore->partition));
    }
}

static void hear_outcome(struct carver *carver, enum mig_work outcome, const struct err *why)
{
    carver->has_ordered = false;
    if (outcome != MIG_FAILED) {
        carver->failures = 0;
        return;
    }
    if (!carver->failures)
        log_warn("%s; trying again", why->text);
    carver->failure = *why;
    carver->failures += carver->failures < INT32_MAX;
    carver->retry_ms =
        loop_now_ms() + doubling_delay(RETRY_FIRST_MS, RETRY_MOST_MS, carver->failures);
}

int64_t carver_tick(struct carver *carver, const struct catalog *catalog,
                    const struct tenants *tenants)
{
    struct err why;
    enum mig_work work = driver_mig_work(carver->driver, &why);
    if (work == MIG_BUSY)
        return NEVER;
    if (carver->has_ordered)
        hear_outcome(carver, work, &why);
    if (loop_now_ms() < carver->retry_ms)
        return carver->retry_ms;
    chore_vec chores = plan(catalog, tenants);
    if (chores.count)
        order(carver, choose(carver, &chores));
    else
        carver->failures = 0; /* What failed is no longer wanted, so the next failure is news. */
    VEC_FREE(&chores);
    return carver->has_ordered ? 0 : NEVER;
}

void carver_hurry(struct carver *carver)
{
    carver->failures = 0;
    carver->retry_ms = 0;
}

bool carver_has_served(const struct carver *carver, const struct catalog *catalog,
                       const struct tenant *tenant, struct err *err)
{
    struct grants grants = tenant->pod->holding.grants;
    for (const struct grant *grant = grants.items; grant < grants.items + grants.count; grant++) {
        const struct gpu *gpu = catalog_card(catalog, grant->card_id)->gpu;
        if (grant->partition && !partition_instance(gpu, grant->partition))
            return err_set(err, "its %s instance on card %s could not be made: %s",
                           grant->partition->name, gpu->uuid,
                           carver->failures ? carver->failure.text : "the time ran out");
    }
    return true;
}

#include "node/seats.h"

#include "base/number.h"

static int64_t unit_of(const struct catalog *catalog)
{
    return catalog_counts_units(catalog) ? catalog->service->unit_mib : 1;
}

/* gpushare records one amount for the whole pod, of which each container has what it asks. */
struct seats seats_of(const struct catalog *catalog, const struct tenant *tenant,
                      const struct ask *ask, struct arena *arena)
{
    const struct pod *pod = tenant->pod;
    struct grants grants = pod->holding.grants;
    struct seats seats = {arena_alloc(arena, grants.count, sizeof *seats.items), 0};
    bool in_units = catalog_counts_units(catalog);
    for (const struct grant *grant = grants.items; grant < grants.items + grants.count; grant++) {
        const struct shared_card *card = catalog_card(catalog, grant->card_id);
        const char *container = pod->shape->cards.items[grant->request].container;
        int64_t memory = in_units ? min64(ask->count, grant->memory_mib) : grant->memory_mib;
        if (card && (in_units || text_equal(container, ask->container)))
            seats.items[seats.count++] =
                (struct seat){card, memory * unit_of(catalog), grant->cores, grant->partition};
    }
    return seats;
}

bool seat_is_whole(const struct seat *seat)
{
    return seat->memory_mib >= seat->card->capacity.memory_mib &&
           (!seat->cores || seat->cores >= WHOLE_PERCENT);
}

bool placements_overlap(struct placement a, struct placement b)
{
    return a.start < b.start + b.size && b.start < a.start + a.size;
}

struct placement placement_of(const struct partition *partition)
{
    return (struct placement){partition->start, partition->size};
}

static bool is_at(struct placement placement, const struct partition *partition)
{
    return placement.start == partition->start && placement.size == partition->size;
}

const struct mig_profile *partition_profile(const struct gpu *gpu,
                                            const struct partition *partition)
{
    for (const struct mig_profile *profile = gpu->profiles;
         profile < gpu->profiles + gpu->profile_count; profile++) {
        for (size_t i = 0; i < profile->placement_count; i++) {
            if (text_equal(profile->name, partition->name) &&
                is_at(profile->placements[i], partition))
                return profile;
        }
    }
    return NULL;
}

const struct mig_instance *partition_instance(const struct gpu *gpu,
                                              const struct partition *partition)
{
    for (const struct mig_instance *instance = gpu->instances;
         instance < gpu->instances + gpu->instance_count; instance++) {
        if (instance->uuid && text_equal(instance->name, partition->name) &&
            is_at(instance->placement, partition))
            return instance;
    }
    return NULL;
}

static bool vet_origin(const struct tenant *tenant, const struct ask *ask, struct err *err)
{
    const struct pod *pod = tenant->pod;
    if (!pod->granted_by_us)
        return err_set(
            err,
            "allot's scheduler granted it no card. Set spec.schedulerName to a name that "
            "allot serves (it is %s), and leave spec.nodeName unset",
            text_excerpt(pod->scheduler_name).text);
    if (pod->record_fault)
        return err_set(err, "%s", pod->record_fault);
    if (!pod->holding.grants.count || !text_equal(pod->shape->asked_as->resource, ask->resource))
        return err_set(err, "it has no record of a grant of %s", ask->resource);
    return true;
}

/* A pod that another plugin served is not pinned, but the kubelet knows that it has devices. */
static bool is_holder(const struct roll *roll, const struct tenant *tenant)
{
    bool holds = tenant->is_pinned;
    for (size_t i = 0; !holds && i < roll->pods->n_pods; i++) {
        const Kubelet__Pod *listed = roll->pods->pods[i];
        if (!text_equal(listed->ns, tenant->ns) || !text_equal(listed->name, tenant->name))
            continue;
        for (const struct ask *ask = tenant->asks; ask < tenant->asks + tenant->ask_count; ask++)
            holds |=
                roll_count_ids(roll_container(listed, ask->container), ask->resource, NULL) > 0;
    }
    return holds && tenant->pod && !tenant->is_finished && !tenant->is_refused;
}

static struct share charge_on(const struct pod *pod, const char *card_id)
{
    for (size_t i = 0; i < pod->holding.charge_count; i++) {
        if (text_equal(pod->holding.charges[i].card_id, card_id))
            return pod->holding.charges[i].share;
    }
    return (struct share){0};
}

/* A grant with no placement of its own is taken to fill its card. */
static bool stands_in_way(const struct pod *pod, const struct grant *wanted)
{
    struct grants grants = pod->holding.grants;
    for (const struct grant *grant = grants.items; grant < grants.items + grants.count; grant++) {
        if (text_equal(grant->card_id, wanted->card_id) &&
            (!grant->partition || grant->partition->layout != wanted->partition->layout ||
             placements_overlap(placement_of(grant->partition), placement_of(wanted->partition))))
            return true;
    }
    return false;
}

struct vetting {
    const struct catalog *catalog;
    const struct pod *pod;
    VEC(const struct pod *) others;
};

static bool vet_partition(const struct vetting *vetting, const struct grant *grant,
                          const struct shared_card *card, struct err *err)
{
    if (!card->is_partitioned || !grant->partition ||
        !partition_profile(card->gpu, grant->partition))
        return err_set(err, "card %s is no longer partitioned as its grant assumes",
                       card->gpu->uuid);
    for (size_t i = 0; i < vetting->others.count; i++) {
        if (stands_in_way(vetting->others.items[i], grant))
            return err_set(err, "its MIG placement on card %s is in use by another pod",
                           card->gpu->uuid);
    }
    return true;
}

static bool vet_room(const struct vetting *vetting, const struct grant *grant,
                     const struct shared_card *card, struct err *err)
{
    struct share sum = charge_on(vetting->pod, grant->card_id);
    for (size_t i = 0; i < vetting->others.count; i++)
        sum = share_add(sum, charge_on(vetting->others.items[i], grant->card_id));
    const struct {
        const char *unit;
        int64_t needed, offered;
    } sums[] = {
        {"MiB", sum.memory_mib * unit_of(vetting->catalog), card->capacity.memory_mib},
        {"percent of its cores", sum.cores, card->capacity.cores},
        {"slots", sum.slots, card->capacity.slots},
    };
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        if (sums[i].needed > sums[i].offered)
            return err_set(err, "card %s would be over-booked: %jd %s, of %jd", card->gpu->uuid,
                           (intmax_t)sums[i].needed, sums[i].unit, (intmax_t)sums[i].offered);
    }
    return true;
}

static bool vet_grant(const struct vetting *vetting, const struct grant *grant, struct err *err)
{
    const struct shared_card *card = catalog_card(vetting->catalog, grant->card_id);
    if (!card)
        return err_set(err, "this node does not offer its card %s",
                       text_excerpt(grant->card_id).text);
    if (card->gpu->ailment != AILMENT_NONE)
        return err_set(err, "its card %s is unhealthy: %s", card->gpu->uuid, card->gpu->symptom);
    if (card->is_partitioned || grant->partition)
        return vet_partition(vetting, grant, card, err);
    if (grant->memory_mib <= 0) /* Which the limiter would take for no limit. */
        return err_set(err, "its grant on card %s is of no memory", card->gpu->uuid);
    return vet_room(vetting, grant, card, err);
}

bool seats_vet(const struct catalog *catalog, const struct tenants *tenants,
               const struct roll *roll, const struct tenant *tenant, const struct ask *ask,
               struct err *err)
{
    struct vetting vetting = {catalog, .pod = tenant->pod};
    MAP_FOR_EACH (entry, &tenants->by_key) {
        if (entry->value != tenant && is_holder(roll, entry->value))
            VEC_PUSH(&vetting.others, ((const struct tenant *)entry->value)->pod);
    }
    struct grants grants = tenant->pod->holding.grants;
    bool ok = vet_origin(tenant, ask, err);
    for (size_t i = 0; ok && i < grants.count; i++)
        ok = vet_grant(&vetting, &grants.items[i], err);
    VEC_FREE(&vetting.others);
    return ok;
}

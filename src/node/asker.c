#include "node/asker.h"

struct search {
    const struct roll *roll;
    const struct question *question;
    struct asker best;
    const struct tenant *rival; /* As good as the best. */
};

static bool has_devices(const struct roll *roll, const Kubelet__Pod *listed,
                        const struct tenant *tenant, const struct ask *ask)
{
    const Kubelet__Container *container = roll_container(listed, ask->container);
    if (container)
        return roll_count_ids(container, ask->resource, NULL) > 0;
    return roll->checkpoint
               ? roll_has_checkpointed(roll, tenant->uid, ask->container, ask->resource)
               : ask->is_served;
}

/* A call for ids that a container has already is a repeat of its own. */
static struct ask *holder_in(const Kubelet__Pod *listed, struct tenant *tenant,
                             const struct question *question)
{
    for (struct ask *ask = tenant->asks; question->choice && ask < tenant->asks + tenant->ask_count;
         ask++) {
        const Kubelet__Container *container = roll_container(listed, ask->container);
        if (text_equal(ask->resource, question->resource) &&
            (int64_t)roll_count_ids(container, ask->resource, question->choice) == question->count)
            return ask;
    }
    return NULL;
}

static void enter(struct search *search, struct asker candidate)
{
    if (!search->best.tenant || candidate.is_expected > search->best.is_expected) {
        search->best = candidate;
        search->rival = NULL;
    } else if (candidate.is_expected == search->best.is_expected) {
        search->rival = candidate.tenant;
    }
}

/*
 * A kubelet that has lost its checkpoint lists running containers without devices, and asks for one
 * alone when that restarts. Then order proves nothing, and each such container is a candidate.
 */
static void consider(struct search *search, const Kubelet__Pod *listed, struct tenant *tenant)
{
    const struct question *question = search->question;
    struct ask *end = tenant->asks + tenant->ask_count;
    bool is_restarting = false;
    for (const struct ask *ask = tenant->asks; ask < end; ask++)
        is_restarting |= ask->has_stopped && !has_devices(search->roll, listed, tenant, ask);
    for (struct ask *ask = question->after ? (struct ask *)question->after + 1 : tenant->asks;
         ask < end; ask++) {
        if (!text_equal(ask->resource, question->resource) ||
            has_devices(search->roll, listed, tenant, ask))
            continue;
        bool is_new = !tenant->is_admitted && !tenant->is_refused && !ask->is_served;
        if (ask->count == question->count)
            enter(search, (struct asker){tenant, ask, is_new || is_restarting});
        if (!is_restarting)
            return;
    }
}

static bool owns(const struct tenant *tenant, const struct ask *ask)
{
    for (size_t i = 0; i < tenant->ask_count; i++) {
        if (&tenant->asks[i] == ask)
            return true;
    }
    return false;
}

/* After a new list, an unknown pod is a static one, or one that was deleted by force. */
static bool is_beyond_doubt(const struct search *search, const Kubelet__Pod *unknown,
                            struct err *err)
{
    const struct asker *best = &search->best;
    bool is_relisted = search->question->is_relisted;
    bool is_surprise = best->tenant && !best->is_expected;
    if (unknown && (!is_relisted || is_surprise))
        return err_set(err, "the kubelet has the pod %s/%s, which the API server does not show",
                       unknown->ns, unknown->name);
    if (search->rival && search->rival == best->tenant)
        return err_set(err, "it could be for several containers of %s", search->rival->key);
    if (search->rival)
        return err_set(err, "it could be for %s or for %s", best->tenant->key, search->rival->key);
    return !is_surprise || is_relisted ||
           err_set(err, "the API server does not confirm that it is for %s", best->tenant->key);
}

static enum finding conclude(const struct search *search, const Kubelet__Pod *unknown,
                             struct err *err)
{
    if (!is_beyond_doubt(search, unknown, err))
        return ASKER_IN_DOUBT;
    if (search->best.tenant)
        return ASKER_FOUND;
    err_set(err, "no pod on this node is waiting for %jd of %s", (intmax_t)search->question->count,
            search->question->resource);
    return ASKER_NOT_FOUND;
}

enum finding asker_find(const struct tenants *tenants, const struct roll *roll,
                        const struct question *question, struct asker *asker, struct err *err)
{
    struct search search = {roll, .question = question};
    const Kubelet__Pod *unknown = NULL;
    for (size_t i = 0; i < roll->pods->n_pods; i++) {
        const Kubelet__Pod *listed = roll->pods->pods[i];
        struct tenant *tenant = tenants_find(tenants, listed->ns, listed->name);
        if (!tenant)
            unknown = listed;
        if (!tenant || tenant->is_finished || (question->after && !owns(tenant, question->after)))
            continue;
        struct ask *holder = holder_in(listed, tenant, question);
        if (holder) {
            *asker = (struct asker){tenant, holder, true};
            return ASKER_FOUND;
        }
        consider(&search, listed, tenant);
    }
    *asker = search.best;
    return conclude(&search, unknown, err);
}

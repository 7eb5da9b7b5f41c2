#include "sched/admission.h"

#include <inttypes.h>

#include "sched/enqueue.h"

static bool over_quota(struct explanation *why, const char *ns, const char *unit, int64_t wanted,
                       int64_t limit, int64_t booked)
{
    if (!why)
        return false;
    why->reason = WAIT_FOR_QUOTA;
    explanation_add(why, "namespace %s has a quota of %" PRId64 " %s, too little for ", ns, limit,
                    unit);
    if (wanted)
        explanation_add(why, "%" PRId64 " more", wanted);
    else
        explanation_add(why, "any more");
    char *figures = text_printf("%" PRId64 " in use", booked);
    explanation_add_figures(why, figures);
    free(figures);
    return false;
}

static bool within_quota(const struct quota_books *books, const struct shape *shape,
                         struct explanation *why)
{
    struct share wanted = card_requests_least_charge(shape->cards);
    struct share limit = quota_limit(books);
    struct share room = quota_room(books);
    if (books->unmeasured_pods && limit.memory_mib != UNLIMITED)
        return explanation_refuse(
            why, WAIT_FOR_QUOTA,
            "the namespace's quota of GPU memory cannot be checked while one of its pods "
            "has an unreadable card record; see the Events of its nodes");
    /* Every card comes with some memory. Cores may go unreserved, but not past a quota of 0. */
    if (wanted.memory_mib > room.memory_mib || room.memory_mib == 0)
        return over_quota(why, books->ns, "MiB of GPU memory", wanted.memory_mib, limit.memory_mib,
                          books->booked.memory_mib);
    if (wanted.cores > room.cores || limit.cores == 0)
        return over_quota(why, books->ns, "GPU cores", wanted.cores, limit.cores,
                          books->booked.cores);
    return true;
}

bool admit_cards(const struct ledger *ledger, const struct pod *pod, struct explanation *why)
{
    const struct shape *shape = pod->shape;
    if (shape->refusal)
        return explanation_refuse(why, shape->refusal_reason, "%s", shape->refusal);
    const struct quota_books *books = quota_books_of(&ledger->quotas, pod);
    return !books || within_quota(books, shape, why);
}

bool admit(const struct ledger *ledger, const struct pod *pod, struct explanation *why)
{
    if (pod->object.fault)
        return explanation_refuse(why, WAIT_INVALID, "%s", pod->object.fault);
    if (pod->shape->referral)
        return explanation_refuse(why, WAIT_UNSUPPORTED, "%s", pod->shape->referral);
    return enqueue_is_open(pod->gang, why) && admit_cards(ledger, pod, why);
}

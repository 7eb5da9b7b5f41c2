#include "sched/ceilings.h"

static wide taken(const struct queue *queue, const char *resource, enum counting counting)
{
    if (counting == COUNT_NONE)
        return 0;
    return counting == COUNT_ALL ? tally_get(&queue->books[BOOK_USED], resource)
                                 : queue_staying(queue, resource);
}

/* Or what is freed for a pod would go back to its victims' queue, to be freed again. */
static wide spoken_for(const struct queue *queue, const char *resource, enum counting counting)
{
    wide awaited = counting == COUNT_NONE ? 0 : tally_get(&queue->books[BOOK_AWAITED], resource);
    return taken(queue, resource, counting) + awaited;
}

/* What is guaranteed to the queue, or to its descendants, and not taken. */
static wide unused_guarantee(const struct queue *queue, const char *resource,
                             enum counting counting)
{
    wide below = 0;
    LIST_FOR_EACH (link, &queue->children)
        below += unused_guarantee(sibling_queue(link), resource, counting);
    wide guarantee = amounts_get(queue->spec->guarantee, resource, 0);
    return guarantee ? wide_max(below, guarantee - spoken_for(queue, resource, counting)) : below;
}

static wide withheld_from(const struct queue *queue, const char *resource, enum counting counting)
{
    wide withheld = 0;
    for (; queue->parent; queue = queue->parent) {
        LIST_FOR_EACH (link, &queue->parent->children) {
            if (sibling_queue(link) != queue)
                withheld += unused_guarantee(sibling_queue(link), resource, counting);
        }
    }
    return withheld;
}

/* A queue's own guarantee holds even if the guarantees together are more than the cluster. */
static bool spares_guarantees(const struct gangs *gangs, const struct queue *queue,
                              struct amount amount, enum counting counting, struct excess *excess)
{
    const char *resource = amount.resource;
    wide withheld = withheld_from(queue, resource, counting);
    if (!withheld || spoken_for(queue, resource, counting) + amount.milli <=
                         amounts_get(queue->spec->guarantee, resource, 0))
        return true;
    *excess = (struct excess){NULL, amount, tally_get(&gangs->cluster, resource) - withheld,
                              spoken_for(gangs->queues.root, resource, counting)};
    return excess->used + amount.milli <= excess->limit;
}

bool ceilings_allow_amount(const struct gangs *gangs, const struct queue *queue,
                           struct amount amount, enum counting counting, struct excess *excess)
{
    if (!queue || !queue->is_bounded)
        return true;
    for (const struct queue *above = queue; above; above = above->parent) {
        const struct amount *cap = amounts_find(above->spec->capability, amount.resource);
        if (!cap)
            continue;
        wide held =
            counting == COUNT_NONE ? 0 : tally_get(&above->books[BOOK_HELD], amount.resource);
        *excess = (struct excess){above, amount, cap->milli,
                                  taken(above, amount.resource, counting) + held};
        if (excess->used + amount.milli > excess->limit)
            return false;
    }
    return spares_guarantees(gangs, queue, amount, counting, excess);
}

bool ceilings_allow(const struct gangs *gangs, const struct queue *queue, const struct usage *usage,
                    enum counting counting, struct excess *excess)
{
    struct amount amount;
    for (size_t cursor = 0; queue && queue->is_bounded && usage_next(usage, &cursor, &amount);) {
        if (!ceilings_allow_amount(gangs, queue, amount, counting, excess))
            return false;
    }
    return true;
}

bool ceilings_keep_guarantee(const struct queue *queue, const struct queue *gainer,
                             struct amount lost)
{
    for (; queue && queue->is_bounded && !queue_is_within(gainer, queue); queue = queue->parent) {
        wide guarantee = amounts_get(queue->spec->guarantee, lost.resource, 0);
        if (guarantee && lost.milli && queue_staying(queue, lost.resource) - lost.milli < guarantee)
            return false;
    }
    return true;
}

bool ceilings_refuse(struct explanation *why, const struct excess *excess)
{
    if (!why)
        return false;
    const char *resource = excess->wanted.resource;
    struct buf words = {0};
    if (excess->queue) {
        buf_printf(&words, "queue %s is capped at ", excess->queue->name);
        amount_format(&words, resource, excess->limit);
        buf_printf(&words, " %s, too little for ", resource);
    } else {
        buf_printf(&words, "other queues' guarantees leave too little %s for ", resource);
    }
    amount_format(&words, resource, excess->wanted.milli);
    explanation_refuse(why, WAIT_FOR_QUOTA, "%s%s", words.bytes, excess->used ? " more" : "");
    buf_truncate(&words, 0);
    if (excess->used) {
        amount_format(&words, resource, excess->used);
        buf_append_text(&words, " in use or held");
    }
    explanation_add_figures(why, buf_text(&words));
    buf_free(&words);
    return false;
}

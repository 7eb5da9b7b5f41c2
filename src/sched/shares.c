#include "sched/shares.h"

#include "base/number.h"

#define LEVEL_FRACTION_BITS 20 /* So that a weight of 65535 does not make the steps coarse. */

/* One child's claim on one resource: its weight's part, but from `least` to `most`. */
struct claim_on_parent {
    struct queue *queue;
    wide least, most;
    bool is_named; /* Its spec says what it deserves of this. */
};

typedef VEC(struct claim_on_parent) claim_vec;

static wide part_at(const struct claim_on_parent *claim, wide level)
{
    wide part = level * claim->queue->spec->weight >> LEVEL_FRACTION_BITS;
    return wide_max(claim->least, wide_min(part, claim->most));
}

static wide sum_at(const claim_vec *claims, wide level)
{
    wide sum = 0;
    for (size_t i = 0; i < claims->count; i++)
        sum += part_at(&claims->items[i], level);
    return sum;
}

/* The lowest level of water at which all is given out, or at which everyone has their fill. */
static wide find_level(const claim_vec *claims, wide amount)
{
    wide low = 0;
    wide high = amount << LEVEL_FRACTION_BITS;
    if (sum_at(claims, high) <= amount)
        return high;
    while (low < high) {
        wide middle = low + (high - low) / 2;
        if (sum_at(claims, middle) >= amount)
            high = middle;
        else
            low = middle + 1;
    }
    return high;
}

static wide named_share(const struct queue_spec *spec, const char *resource)
{
    wide deserved = wide_max(amounts_get(spec->deserved, resource, 0),
                             amounts_get(spec->guarantee, resource, 0));
    return wide_min(deserved, amounts_get(spec->capability, resource, deserved));
}

static wide settled_use(const struct queue *queue, const char *resource)
{
    return tally_get(&queue->books[BOOK_USED], resource) -
           tally_get(&queue->books[BOOK_LEAVING], resource);
}

/* What it could use, or is guaranteed. Pods that can never start there want nothing. */
static wide demand_of(const struct queue *queue, const char *resource)
{
    wide demand = queue->fault ? settled_use(queue, resource)
                               : tally_get(&queue->books[BOOK_WANTED], resource);
    LIST_FOR_EACH (link, &queue->children) {
        const struct queue *child = sibling_queue(link);
        demand += demand_of(child, resource) - settled_use(child, resource);
    }
    demand = wide_max(demand, amounts_get(queue->spec->guarantee, resource, 0));
    return wide_min(demand, amounts_get(queue->spec->capability, resource, demand));
}

/* What a queue deserves and does not want is left for the others. A guarantee is not. */
static struct claim_on_parent claim_of(struct queue *queue, const char *resource)
{
    const struct queue_spec *spec = queue->spec;
    struct claim_on_parent claim = {queue, amounts_get(spec->guarantee, resource, 0),
                                    .most = demand_of(queue, resource)};
    claim.is_named =
        amounts_find(spec->deserved, resource) || (spec->deserved.count && claim.least);
    if (claim.is_named)
        claim.least = claim.most =
            wide_max(claim.least, wide_min(claim.most, named_share(spec, resource)));
    return claim;
}

/* A queue that names only other resources has no share of this one, and is not judged by it. */
static void share_out(struct queue *parent, const char *resource, wide amount, bool entitles)
{
    claim_vec claims = {0};
    LIST_FOR_EACH (link, &parent->children)
        VEC_PUSH(&claims, claim_of(sibling_queue(link), resource));
    wide level = find_level(&claims, amount);
    for (size_t i = 0; i < claims.count; i++) {
        const struct claim_on_parent *claim = &claims.items[i];
        struct queue *queue = claim->queue;
        bool has_share = claim->is_named || (entitles && !queue->spec->deserved.count);
        wide part = claim->is_named ? named_share(queue->spec, resource) : part_at(claim, level);
        if (has_share)
            tally_add(&queue->deserved, resource, part);
        if (queue->children.count)
            share_out(queue, resource, part, has_share);
    }
    VEC_FREE(&claims);
}

/* Nobody competes for places on kubelets' lists. The memory and cores of cards are shared as
 * fractions of cards, and a pod that waits for a whole one cannot say how much of them it wants. */
static bool is_shared_by_weight(const struct gangs *gangs, const char *resource)
{
    return !text_equal(resource, RESOURCE_PODS) && !tally_get(&gangs->within_cards, resource);
}

void shares_refresh(struct gangs *gangs)
{
    struct queue *root = gangs->queues.root;
    if (!gangs->demand_changed || !root)
        return;
    gangs->demand_changed = false;
    MAP_FOR_EACH (entry, &gangs->queues.by_name)
        tally_free(&((struct queue *)entry->value)->deserved);
    for (size_t i = 0; i < gangs->cluster.sums.count; i++) {
        struct amount total = gangs->cluster.sums.items[i];
        if (total.milli <= 0)
            continue;
        tally_add(&root->deserved, total.resource, total.milli);
        share_out(root, total.resource, total.milli, is_shared_by_weight(gangs, total.resource));
    }
}

static double dominant_share(const struct tally *used, const struct tally *whole, bool skips_pods)
{
    double most = 0;
    for (size_t i = 0; i < whole->sums.count; i++) {
        struct amount all = whole->sums.items[i];
        wide part = skips_pods && text_equal(all.resource, RESOURCE_PODS)
                        ? 0
                        : tally_get(used, all.resource);
        double share = part ? (double)part / (double)wide_max(1, all.milli) : 0;
        most = share > most ? share : most;
    }
    return most;
}

double queue_share(const struct queue *queue)
{
    return dominant_share(&queue->books[BOOK_USED], &queue->deserved, false);
}

double gang_share(const struct gangs *gangs, const struct gang *gang)
{
    return dominant_share(&gang->books[BOOK_USED], &gangs->cluster, true);
}

/* Two queues are compared by their branches below the ancestor that they have in common. */
int shares_compare(const struct queue *a, const struct queue *b)
{
    int order = compare64(b->spec->priority, a->spec->priority);
    while (a->parent != b->parent) {
        if (a->depth >= b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    if (!order)
        order = compare64(b->spec->priority, a->spec->priority);
    if (order || a == b)
        return order;
    double share_a = queue_share(a);
    double share_b = queue_share(b);
    return (share_a > share_b) - (share_a < share_b);
}

static struct amounts entitlement(const struct sharing_rules *rules, const struct queue *queue)
{
    const struct queue *named = queue;
    while (rules->only_deserved && named && !named->spec->deserved.count)
        named = named->parent;
    return named ? tally_amounts(&queue->deserved) : queue->spec->guarantee;
}

static bool is_within(const struct sharing_rules *rules, const struct queue *queue,
                      const struct usage *usage, bool counted, const struct tally *more)
{
    struct amounts deserved = entitlement(rules, queue);
    struct amount amount;
    bool has_any = false;
    for (size_t cursor = 0; usage_next(usage, &cursor, &amount);) {
        const struct amount *share = amounts_find(deserved, amount.resource);
        wide extra = tally_get(more, amount.resource) + (counted ? 0 : amount.milli);
        if (share && queue_staying(queue, amount.resource) + extra > share->milli)
            return false;
        has_any |= share != NULL;
    }
    return has_any;
}

bool shares_entitle(const struct sharing_rules *rules, const struct queue *queue,
                    const struct usage *usage, bool counted)
{
    return is_within(rules, queue, usage, counted, &(struct tally){0});
}

bool shares_entitle_with(const struct sharing_rules *rules, const struct queue *queue,
                         const struct usage *usage, const struct tally *more)
{
    return is_within(rules, queue, usage, true, more);
}

bool shares_is_owed(const struct sharing_rules *rules, const struct queue *queue,
                    const struct usage *usage)
{
    struct amounts deserved = entitlement(rules, queue);
    struct amount amount;
    bool wants_more = false;
    for (size_t cursor = 0; !queue->fault && usage_next(usage, &cursor, &amount);) {
        const struct amount *share = amounts_find(deserved, amount.resource);
        wide staying = queue_staying(queue, amount.resource);
        if (!share || staying >= tally_get(&queue->books[BOOK_WANTED], amount.resource))
            continue;
        if (staying >= share->milli)
            return false;
        wants_more = true;
    }
    return wants_more;
}

static bool anyone_lacks(const struct sharing_rules *rules, const struct queue_tree *tree,
                         const char *resource)
{
    MAP_FOR_EACH (entry, &tree->by_name) {
        const struct queue *queue = entry->value;
        wide due = wide_min(amounts_get(entitlement(rules, queue), resource, 0),
                            tally_get(&queue->books[BOOK_WANTED], resource));
        if (!queue->fault && queue_staying(queue, resource) < due)
            return true;
    }
    return false;
}

bool shares_others_are_owed(const struct sharing_rules *rules, const struct queue_tree *tree,
                            const struct queue *queue)
{
    struct amounts deserved = entitlement(rules, queue);
    for (size_t i = 0; i < deserved.count; i++) {
        struct amount share = deserved.items[i];
        if (queue_staying(queue, share.resource) > share.milli &&
            anyone_lacks(rules, tree, share.resource))
            return true;
    }
    return false;
}

bool shares_protect(const struct sharing_rules *rules, const struct queue *queue,
                    const struct usage *usage, const struct queue *gainer)
{
    if (shares_entitle(rules, queue, usage, true))
        return true;
    return queue->parent && !queue_is_within(gainer, queue->parent) &&
           shares_protect(rules, queue->parent, usage, gainer);
}

static bool may_owe(const struct sharing_rules *rules, const struct queue *queue)
{
    struct amounts deserved = entitlement(rules, queue);
    bool owes = tally_get(&queue->books[BOOK_LEAVING], RESOURCE_PODS) ||
                tally_get(&queue->doomed, RESOURCE_PODS) ||
                (!amounts_find(deserved, RESOURCE_CPU) && queue_staying(queue, RESOURCE_PODS));
    for (size_t i = 0; !owes && i < deserved.count; i++)
        owes = queue_staying(queue, deserved.items[i].resource) > deserved.items[i].milli;
    return owes;
}

bool shares_others_may_owe(const struct sharing_rules *rules, const struct queue_tree *tree,
                           const struct queue *queue)
{
    MAP_FOR_EACH (entry, &tree->by_name) {
        const struct queue *other = entry->value;
        if (other != queue && other->gangs && may_owe(rules, other))
            return true;
    }
    return false;
}

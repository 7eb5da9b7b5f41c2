#include "sched/peer_rules.h"

#include "base/number.h"

static struct peer_rule *add_rule(struct peer_rules *rules, enum cause cause,
                                  const char *topology_key, struct census census)
{
    struct peer_rule *rule = &rules->items[rules->count++];
    *rule = (struct peer_rule){cause, topology_key, .census = census};
    return rule;
}

/* One and the same pod must match all the affinity terms. One that only holds room may never
 * come, so it attracts nobody. */
static void add_affinity(const struct attempt *attempt, struct peer_rules *rules)
{
    struct pod_terms terms = attempt->pod->shape->terms;
    struct pod_filter filter = {.skips_tentative = true};
    filter.queries = arena_alloc(attempt->arena, terms.count, sizeof *filter.queries);
    rules->attracts_itself = true;
    for (const struct pod_term *term = terms.items; term < terms.items + terms.count; term++) {
        if (term->kind != TERM_ATTRACTS)
            continue;
        filter.queries[filter.query_count++] = &term->query;
        rules->attracts_itself &= ledger_query_matches(attempt->ledger, &term->query, attempt->pod);
    }
    for (const struct pod_term *term = terms.items; term < terms.items + terms.count; term++) {
        if (term->kind == TERM_ATTRACTS)
            add_rule(rules, CAUSE_POD_AFFINITY, term->topology_key,
                     census_take(attempt, filter, term->topology_key, NULL));
    }
}

static void add_anti_affinity(const struct attempt *attempt, struct peer_rules *rules)
{
    struct pod_terms own = attempt->pod->shape->terms;
    for (const struct pod_term *term = own.items; term < own.items + own.count; term++) {
        if (term->kind == TERM_REPELS)
            add_rule(rules, CAUSE_POD_ANTI_AFFINITY, term->topology_key,
                     census_take(attempt, filter_of_query(attempt, &term->query),
                                 term->topology_key, NULL));
    }
    /* These are in hash order, so their misses name no key that would give the order away. */
    for (size_t i = 0; i < rules->others_terms.count; i++) {
        const struct pod_term *term = rules->others_terms.items[i];
        if (term->kind == TERM_REPELS)
            add_rule(rules, CAUSE_OTHERS_ANTI_AFFINITY, NULL,
                     census_take(attempt, (struct pod_filter){.term_key = term->key},
                                 term->topology_key, NULL));
    }
}

/* With too few domains the least is 0, as if the missing ones were empty. */
static int64_t least_in_any_domain(const struct attempt *attempt, const struct census *census,
                                   int64_t min_domains)
{
    size_t slots = attempt->ledger->nodes.count;
    bool *seen = arena_alloc(attempt->arena, slots, sizeof *seen);
    int64_t domains = 0;
    int64_t least = INT32_MAX;
    for (size_t slot = 0; slot < slots; slot++) {
        int32_t domain = census->domain_of[slot];
        if (census->included[slot] <= 0 || seen[domain])
            continue;
        seen[domain] = true;
        domains++;
        least = min64(least, census->counts[domain]);
    }
    return domains < min_domains ? 0 : least;
}

static void add_spread(const struct attempt *attempt, const struct spread *spread,
                       struct peer_rules *rules)
{
    struct peer_rule *rule = add_rule(rules, CAUSE_SPREAD, spread->topology_key,
                                      census_for_spread(attempt, spread, false));
    rule->skew_allowed = add64(
        spread->max_skew, -ledger_query_matches(attempt->ledger, &spread->query, attempt->pod));
    /* A pod that only holds room may never come, so it must not make room for more elsewhere. */
    struct census sure =
        attempt->ledger->held.count ? census_for_spread(attempt, spread, true) : rule->census;
    rule->least = least_in_any_domain(attempt, &sure, spread->min_domains);
}

struct peer_rules peer_rules_make(const struct attempt *attempt)
{
    const struct shape *shape = attempt->pod->shape;
    struct peer_rules rules = {.others_terms = terms_about_pod(attempt)};
    rules.items = arena_alloc(attempt->arena,
                              shape->terms.count + shape->spreads.count + rules.others_terms.count,
                              sizeof *rules.items);
    add_affinity(attempt, &rules);
    add_anti_affinity(attempt, &rules);
    for (size_t i = 0; i < shape->spreads.count; i++) {
        if (shape->spreads.items[i].required)
            add_spread(attempt, &shape->spreads.items[i], &rules);
    }
    return rules;
}

/* False for a pod with no affinity. */
static bool no_peer_exists(const struct peer_rules *rules)
{
    size_t i = 0;
    for (; i < rules->count && rules->items[i].cause == CAUSE_POD_AFFINITY; i++) {
        if (rules->items[i].census.total)
            return false;
    }
    return i > 0;
}

bool peer_rules_lack_a_peer(const struct peer_rules *rules)
{
    return no_peer_exists(rules) && !rules->attracts_itself;
}

static bool allows(const struct peer_rules *rules, const struct peer_rule *rule, int32_t count)
{
    switch (rule->cause) {
    case CAUSE_POD_AFFINITY:
        /* The first of a group that keeps together has to start somewhere. */
        return count > 0 || (count == 0 && rules->attracts_itself && no_peer_exists(rules));
    case CAUSE_SPREAD:
        /* Lifting pods can make this domain the least. */
        return count != NO_ENTRY && count - min64(count, rule->least) <= rule->skew_allowed;
    default:
        return count <= 0;
    }
}

bool peer_rules_allow(const struct peer_rules *rules, const struct node *node, struct miss *miss)
{
    for (const struct peer_rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        int32_t count = census_at(&rule->census, node);
        if (!allows(rules, rule, count))
            return missed(miss, (struct miss){count == NO_ENTRY ? CAUSE_TOPOLOGY_KEY : rule->cause,
                                              .subject = rule->topology_key});
    }
    return true;
}

void peer_rules_follow(struct peer_rules *rules, const struct ledger *ledger, const struct pod *pod)
{
    for (size_t i = 0; i < rules->count; i++)
        census_follow(&rules->items[i].census, ledger, pod);
}

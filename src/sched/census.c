#include "sched/census.h"

#include <inttypes.h>

static bool has_term(const struct pod *pod, const char *key)
{
    for (size_t i = 0; i < pod->shape->terms.count; i++) {
        if (text_equal(pod->shape->terms.items[i].key, key))
            return true;
    }
    return false;
}

static bool counts(const struct ledger *ledger, const struct pod_filter *filter,
                   const struct pod *pod)
{
    for (size_t i = 0; i < filter->query_count; i++) {
        if (!ledger_query_matches(ledger, filter->queries[i], pod))
            return false;
    }
    return !(filter->skips_terminating && pod->terminating) &&
           !(filter->skips_tentative && pod->tentative) &&
           (!filter->term_key || has_term(pod, filter->term_key));
}

struct counting {
    const struct ledger *ledger;
    const struct pod_filter *filter;
};

static int32_t count_on_node(const void *context, const struct node *node)
{
    const struct counting *counting = context;
    int32_t count = 0;
    LIST_FOR_EACH (link, &node->pods)
        count += counts(counting->ledger, counting->filter, pod_on_node(link));
    return count;
}

static const int32_t *counts_by_slot(const struct attempt *attempt, const struct pod_filter *filter)
{
    const struct counting counting = {attempt->ledger, filter};
    struct table_spec spec = {.entry = count_on_node, .context = &counting};
    struct buf key = {0};
    buf_printf(&key, "count %d%d %zu %s", filter->skips_terminating, filter->skips_tentative,
               filter->query_count, text_or(filter->term_key, ""));
    for (size_t i = 0; i < filter->query_count; i++) {
        buf_append_text(&key, filter->queries[i]->key);
        spec.reads_namespaces |= filter->queries[i]->namespace_labels != NULL;
    }
    spec.key = key.bytes;
    const int32_t *entries = tables_get(attempt->tables, attempt->ledger, spec);
    buf_free(&key);
    return entries;
}

struct grouping {
    const char *topology_key;
    struct map *first_by_value;
};

static int32_t find_domain(const void *context, const struct node *node)
{
    const struct grouping *grouping = context;
    const char *value = labels_get(node->spec->labels, grouping->topology_key);
    if (!value)
        return NO_ENTRY;
    const struct node *first = map_get(grouping->first_by_value, value);
    if (!first)
        map_put(grouping->first_by_value, value, (void *)node);
    return (int32_t)(first ? first : node)->slot;
}

static const int32_t *domains_by_slot(const struct attempt *attempt, const char *topology_key)
{
    struct map first_by_value = {0};
    const struct grouping grouping = {topology_key, &first_by_value};
    const struct table_spec spec = {arena_printf(attempt->arena, "domain %s", topology_key),
                                    find_domain, &grouping, .ignores_pods = true};
    const int32_t *domains = tables_copy(attempt->tables, attempt->ledger, spec, attempt->arena);
    map_free(&first_by_value);
    return domains;
}

static void add(struct census *census, size_t slot, int32_t pods)
{
    int32_t domain = census->domain_of[slot];
    if (domain == NO_ENTRY || (census->included && census->included[slot] <= 0))
        return;
    census->counts[domain] += pods;
    census->total += pods;
}

struct pod_filter filter_of_query(const struct attempt *attempt, const struct pod_query *query)
{
    return (struct pod_filter){arena_copy(attempt->arena, &query, 1, sizeof query),
                               .query_count = 1};
}

struct census census_take(const struct attempt *attempt, struct pod_filter filter,
                          const char *topology_key, const int32_t *included)
{
    size_t slots = attempt->ledger->nodes.count;
    struct census census = {filter, domains_by_slot(attempt, topology_key), .included = included};
    census.counts = arena_alloc(attempt->arena, slots, sizeof *census.counts);
    const int32_t *by_slot = counts_by_slot(attempt, &filter);
    for (size_t slot = 0; slot < slots; slot++) {
        if (by_slot[slot] > 0)
            add(&census, slot, by_slot[slot]);
    }
    return census;
}

void census_follow(struct census *census, const struct ledger *ledger, const struct pod *pod)
{
    if (counts(ledger, &census->filter, pod))
        add(census, pod->node->slot, pod->lifted ? -1 : 1);
}

struct spreading {
    const struct shape *shape;
    const struct spread *spread;
};

static bool carries_a_barrier(struct taints taints, struct tolerations tolerations)
{
    const struct taint *barrier = taints_find_barrier(taints, tolerations);
    return barrier && !barrier->implied; /* The implied ones come last. */
}

/* A node must have the keys of all the pod's constraints that are as strict as this one. */
static int32_t is_spread_over(const void *context, const struct node *node)
{
    const struct spreading *spreading = context;
    const struct shape *shape = spreading->shape;
    const struct node_spec *spec = node->spec;
    for (size_t i = 0; i < shape->spreads.count; i++) {
        const struct spread *other = &shape->spreads.items[i];
        if (other->required == spreading->spread->required &&
            !labels_get(spec->labels, other->topology_key))
            return false;
    }
    if (spreading->spread->honors_taints && carries_a_barrier(spec->taints, shape->tolerations))
        return false;
    return !spreading->spread->honors_affinity ||
           (selector_matches(shape->node_labels, spec->labels) &&
            node_selector_matches(shape->node_affinity, node->name, spec->labels));
}

struct census census_for_spread(const struct attempt *attempt, const struct spread *spread,
                                bool skips_tentative)
{
    static const struct pod_query nobody = {.key = ""};
    const struct shape *shape = attempt->pod->shape;
    const struct spreading spreading = {shape, spread};
    const struct table_spec spec = {arena_printf(attempt->arena, "spread %" PRIu64 " %td",
                                                 shape->serial, spread - shape->spreads.items),
                                    is_spread_over, &spreading, .ignores_pods = true};
    /* Here alone, Kubernetes takes an empty selector to match no pod. */
    bool is_empty = spread->query.labels && !spread->query.labels->count;
    struct pod_filter filter = filter_of_query(attempt, is_empty ? &nobody : &spread->query);
    filter.skips_terminating = true;
    filter.skips_tentative = skips_tentative;
    return census_take(attempt, filter, spread->topology_key,
                       tables_copy(attempt->tables, attempt->ledger, spec, attempt->arena));
}

struct term_list terms_about_pod(const struct attempt *attempt)
{
    VEC(const struct pod_term *) found = {0};
    MAP_FOR_EACH (entry, &attempt->ledger->term_users.by_name) {
        const struct pod_term *term =
            CONTAINER_OF(groups_members(entry)->first, struct term_use, among_users)->term;
        if (ledger_query_matches(attempt->ledger, &term->query, attempt->pod))
            VEC_PUSH(&found, term);
    }
    struct term_list terms = {ARENA_COPY(attempt->arena, &found), found.count};
    VEC_FREE(&found);
    return terms;
}

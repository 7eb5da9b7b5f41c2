#include "dialect/peers.h"

#include <string.h>

#include "dialect/selectors.h"

/* Each rule costs a pass over the nodes at every try. */
#define RULES_MAX 64
/* Each value costs a pass over the pods, and a bound pod's terms are tried on every other. */
#define RULE_VALUES_MAX 2000

static const char *fingerprint_since(struct decoder *decoder, size_t start)
{
    return arena_strdup(&decoder->arena, decoder->fingerprint.bytes + start);
}

/* Requires the pod's own values, or any but those, of the labels that `field` names. */
static void add_own_labels(struct decoder *decoder, const struct value *rule, const char *field,
                           enum match match, const struct pod *pod, struct selector *selector)
{
    struct strings keys = read_strings(decoder, rule, field);
    if (!keys.count)
        return;
    struct requirement *items =
        arena_alloc(&decoder->arena, selector->count + keys.count, sizeof *items);
    selector->items = memcpy(items, selector->items, selector->count * sizeof *items);
    for (size_t i = 0; i < keys.count; i++) {
        const char **value = arena_alloc(&decoder->arena, 1, sizeof *value);
        *value = arena_strdup(&decoder->arena, labels_get(pod->labels, keys.items[i]));
        decoder_note(decoder, *value);
        if (*value)
            items[selector->count++] = (struct requirement){keys.items[i], match, {value, 1}};
    }
}

static struct pod_query read_query(struct decoder *decoder, const struct value *rule,
                                   const struct pod *pod, bool merge_own_labels)
{
    size_t start = decoder->fingerprint.length;
    struct pod_query query = {0};
    query.namespaces = read_strings(decoder, rule, "namespaces");
    query.namespace_labels = read_label_selector(decoder, rule, "namespaceSelector");
    if (!query.namespaces.count && !query.namespace_labels) {
        const char **own = arena_alloc(&decoder->arena, 1, sizeof *own);
        *own = arena_strdup(&decoder->arena, pod->object.ns);
        decoder_note(decoder, *own);
        query.namespaces = (struct strings){own, 1};
    }
    struct selector *labels = read_label_selector(decoder, rule, "labelSelector");
    if (labels && merge_own_labels) {
        add_own_labels(decoder, rule, "matchLabelKeys", MATCH_IN, pod, labels);
        add_own_labels(decoder, rule, "mismatchLabelKeys", MATCH_NOT_IN, pod, labels);
    }
    query.labels = labels;
    query.label_bits = labels ? selector_bits(*labels) : 0;
    query.key = fingerprint_since(decoder, start);
    return query;
}

static struct pod_term read_term(struct decoder *decoder, const struct value *rule,
                                 const struct pod *pod, enum term_kind kind, int64_t weight)
{
    size_t start = decoder->fingerprint.length;
    struct pod_term term = {.kind = kind, .weight = weight};
    buf_printf(&decoder->fingerprint, "%d,%jd;", (int)kind, (intmax_t)weight);
    /* The API server has merged the label keys into the selector of any pod that it stores. */
    term.query = read_query(decoder, rule, pod, !*pod->object.version);
    term.topology_key = read_text(decoder, rule, "topologyKey", "");
    term.key = fingerprint_since(decoder, start);
    return term;
}

static struct pod_terms read_terms(struct decoder *decoder, const struct value *affinity,
                                   const struct pod *pod)
{
    static const struct {
        const char *field;
        enum term_kind required;
        int64_t sign;
    } sides[] = {{"podAffinity", TERM_ATTRACTS, 1}, {"podAntiAffinity", TERM_REPELS, -1}};
    const struct value *required[COUNT_OF(sides)];
    const struct value *preferred[COUNT_OF(sides)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const struct value *side = read_object(decoder, affinity, sides[i].field);
        required[i] = read_array(decoder, side, REQUIRED_RULES);
        preferred[i] = read_array(decoder, side, PREFERRED_RULES);
        count += value_count(required[i]) + value_count(preferred[i]);
    }
    struct pod_terms terms = {arena_alloc(&decoder->arena, count, sizeof *terms.items), 0};
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        VALUE_FOR_EACH (rule, required[i])
            terms.items[terms.count++] = read_term(decoder, rule, pod, sides[i].required, 1);
        VALUE_FOR_EACH (rule, preferred[i]) {
            int64_t weight = sides[i].sign * read_weight(decoder, rule);
            terms.items[terms.count++] = read_term(
                decoder, read_object(decoder, rule, "podAffinityTerm"), pod, TERM_PREFERS, weight);
        }
    }
    return terms;
}

static struct spread read_spread(struct decoder *decoder, const struct value *rule,
                                 const struct pod *pod)
{
    static const char *const actions[] = {"ScheduleAnyway", "DoNotSchedule"};
    static const char *const policies[] = {"", "Honor", "Ignore"};
    struct spread spread = {.query = read_query(decoder, rule, pod, true)};
    spread.topology_key = read_text(decoder, rule, "topologyKey", "");
    spread.required = read_choice(decoder, rule, "whenUnsatisfiable", actions, COUNT_OF(actions));
    spread.max_skew = read_int(decoder, rule, "maxSkew", 1);
    spread.min_domains = read_int(decoder, rule, "minDomains", 1);
    int affinity = read_choice(decoder, rule, "nodeAffinityPolicy", policies, COUNT_OF(policies));
    int taints = read_choice(decoder, rule, "nodeTaintsPolicy", policies, COUNT_OF(policies));
    spread.honors_affinity = !text_equal(policies[affinity], "Ignore");
    spread.honors_taints = text_equal(policies[taints], "Honor");
    return spread;
}

void read_peer_rules(struct decoder *decoder, const struct value *spec, const struct pod *pod,
                     struct shape *shape)
{
    const struct value *affinity = read_object(decoder, spec, "affinity");
    const struct value *rules = read_array(decoder, spec, "topologySpreadConstraints");
    size_t values = value_span(value_get(affinity, "podAffinity")) +
                    value_span(value_get(affinity, "podAntiAffinity")) + value_span(rules);
    if (values > RULE_VALUES_MAX) {
        shape_leave_out(
            shape, decoder_complaint(
                       decoder, spec,
                       "has more than %d values in its pod affinity terms and spread constraints",
                       RULE_VALUES_MAX));
        return;
    }
    shape->terms = read_terms(decoder, affinity, pod);
    struct spreads *spreads = &shape->spreads;
    spreads->items = arena_alloc(&decoder->arena, value_count(rules), sizeof *spreads->items);
    VALUE_FOR_EACH (rule, rules)
        spreads->items[spreads->count++] = read_spread(decoder, rule, pod);
    if (shape->terms.count + spreads->count > RULES_MAX)
        shape->referral = decoder_complaint(
            decoder, spec, "has more than %d pod affinity terms and spread constraints", RULES_MAX);
}

#include "model/labels.h"

#include <string.h>

#include "base/vec.h"

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct label *)a)->key, ((const struct label *)b)->key);
}

void labels_sort(struct labels labels)
{
    VEC_SORT(&labels, compare_keys);
}

const char *labels_get(struct labels labels, const char *key)
{
    if (!labels.count)
        return NULL;
    const struct label wanted = {.key = key};
    const struct label *found =
        bsearch(&wanted, labels.items, labels.count, sizeof wanted, compare_keys);
    return found ? found->value : NULL;
}

static bool is_beyond_bound(const struct requirement *requirement, const char *value)
{
    int64_t number, bound;
    if (requirement->values.count != 1 || !text_to_int(value, &number) ||
        !text_to_int(requirement->values.items[0], &bound))
        return false;
    return requirement->match == MATCH_GREATER ? number > bound : number < bound;
}

/* `value` is NULL for a label that is absent. */
static bool is_met(const struct requirement *requirement, const char *value)
{
    switch (requirement->match) {
    case MATCH_IN:
        return strings_contain(requirement->values, value);
    case MATCH_NOT_IN:
        return !strings_contain(requirement->values, value);
    case MATCH_EXISTS:
        return value != NULL;
    case MATCH_DOES_NOT_EXIST:
        return value == NULL;
    default:
        return is_beyond_bound(requirement, value);
    }
}

bool selector_matches(struct selector selector, struct labels labels)
{
    for (size_t i = 0; i < selector.count; i++) {
        if (!is_met(&selector.items[i], labels_get(labels, selector.items[i].key)))
            return false;
    }
    return true;
}

bool node_term_matches(const struct node_term *term, const char *name, struct labels labels)
{
    for (size_t i = 0; name && i < term->name.count; i++) {
        if (!is_met(&term->name.items[i], name))
            return false;
    }
    return (term->labels.count || term->name.count) && selector_matches(term->labels, labels);
}

bool node_selector_matches(const struct node_selector *selector, const char *name,
                           struct labels labels)
{
    if (!selector)
        return true;
    for (size_t i = 0; i < selector->count; i++) {
        if (node_term_matches(&selector->items[i], name, labels))
            return true;
    }
    return false;
}

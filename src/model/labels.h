/* Labels, and the selectors that match them. */
#pragma once

#include "base/text.h"

struct label {
    const char *key, *value;
};

struct labels {
    struct label *items; /* Sorted by key. */
    size_t count;
};

enum match {
    MATCH_IN,
    MATCH_NOT_IN,
    MATCH_EXISTS,
    MATCH_DOES_NOT_EXIST,
    MATCH_GREATER,
    MATCH_LESS,
};

struct requirement {
    const char *key;
    enum match match;
    struct strings values;
};

/* Matches what meets all its requirements; with none, everything. */
struct selector {
    struct requirement *items;
    size_t count;
};

/* Matches a node that both selectors match; with no requirement at all, nothing. */
struct node_term {
    struct selector labels;
    struct selector name; /* Each requirement is tested against the node's name. */
};

/* Matches a node that any term matches. */
struct node_selector {
    struct node_term *items;
    size_t count;
};

struct node_preference {
    struct node_term term;
    int64_t weight;
};

struct node_preferences {
    struct node_preference *items;
    size_t count;
};

void labels_sort(struct labels labels);
const char *labels_get(struct labels labels, const char *key); /* NULL when absent. */
bool selector_matches(struct selector selector, struct labels labels);
bool node_term_matches(const struct node_term *term, const char *name, struct labels labels);

/* A NULL selector is no constraint. With a NULL name, only labels are tested. */
bool node_selector_matches(const struct node_selector *selector, const char *name,
                           struct labels labels);

/* Rules that relate a pod to other pods: affinity, anti-affinity and spread. */
#pragma once

#include "model/labels.h"

/* Matches pods by namespace and labels. */
struct pod_query {
    const char *key; /* Equal keys mean equal queries. */
    struct strings namespaces;
    const struct selector *namespace_labels; /* Further namespaces; NULL for none. */
    const struct selector *labels;           /* NULL matches no pod. */
    uint64_t label_bits;                     /* All of them are set in any pod that matches. */
};

enum term_kind {
    TERM_ATTRACTS, /* Required affinity. */
    TERM_REPELS,   /* Required anti-affinity. */
    TERM_PREFERS,  /* Either, by the sign of its weight. */
};

/* About the pods in a domain: all the nodes with one value of the topology key. */
struct pod_term {
    const char *key; /* Equal keys mean equal terms. */
    enum term_kind kind;
    int64_t weight;
    struct pod_query query;
    const char *topology_key;
};

struct pod_terms {
    struct pod_term *items;
    size_t count;
};

struct spread {
    struct pod_query query;
    const char *topology_key;
    bool required;
    int64_t max_skew, min_domains;
    bool honors_affinity, honors_taints; /* Whether only nodes that pass these are counted. */
};

struct spreads {
    struct spread *items;
    size_t count;
};

/* A one-word Bloom filter of label pairs, which spares most selectors most pods. */
uint64_t labels_bits(struct labels labels);
uint64_t selector_bits(struct selector selector);

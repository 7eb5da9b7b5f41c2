/* The figures of `allot top`: how full each card is, who holds it, and what is stranded. */
#pragma once

#include "view/report.h"

/* All zero leaves nothing out. A card's figures count all its tenants, named or not. */
struct survey_filter {
    const char *ns; /* Of the pods that are named, or NULL. */
    struct selector nodes, pods;
};

struct tenant {
    const char *ns, *name, *queue; /* The last may be NULL. */
    int64_t memory_mib, percent;
    bool is_held; /* The room is only kept for it. */
};

/* Memory is in true MiB, and compute in percent of one card. */
struct load {
    int64_t capacity, used;
    int64_t stranded; /* Free, but of no use to any pod. */
};

struct card_survey {
    int64_t index;
    const struct card *card; /* NULL where cards are only counted; its memory is then unknown. */
    struct load memory, compute, slots;
    bool is_healthy;
    const char *stranded_by; /* Or NULL. */
    struct tenant *tenants;
    size_t tenant_count, unnamed_count;
};

struct card_totals {
    size_t count, in_use, unhealthy;
    struct load memory, compute;
};

struct node_survey {
    const struct node *node;
    const char *trouble; /* Empty if all is well. */
    struct card_survey *cards;
    struct card_totals totals;
};

/* Pods that wait together, for the same reason. */
struct wait_group {
    const struct pod *first;
    const char *reason;
    size_t count;
};

/* It lives in an arena, and lasts while the ledger stands still. */
struct survey {
    const struct report *report;
    struct survey_filter filter;
    struct node_survey *nodes; /* By name; only those with cards or with trouble about cards. */
    size_t node_count;
    struct card_totals totals;
    struct wait_group *waits; /* By their first pods' names. */
    size_t wait_count;
    bool omits_pods; /* That ask for cards, for being in other namespaces. */
};

struct node_survey survey_node(const struct node *node, const struct survey_filter *filter,
                               struct arena *arena);
struct survey survey_cluster(const struct report *report, struct survey_filter filter,
                             struct arena *arena);

/* Whether the survey lists this pod as waiting. */
bool survey_shows_waiting(const struct survey *survey, const struct pod_report *pod);

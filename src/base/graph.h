/* A directed graph whose vertices are numbered from 0. All zero has no edges. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

/* For callers to enforce: the search for a cycle takes vertices x edges steps. */
#define GRAPH_EDGES_MAX 10000

struct edge {
    size_t from, to;
};

struct graph {
    VEC(struct edge) edges;
};

void graph_add_edge(struct graph *graph, size_t from, size_t to);
bool graph_has_cycle(const struct graph *graph, size_t vertex_count);
void graph_free(struct graph *graph);

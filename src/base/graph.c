#include "base/graph.h"

#include "base/mem.h"

void graph_add_edge(struct graph *graph, size_t from, size_t to)
{
    VEC_PUSH(&graph->edges, (struct edge){from, to});
}

/* Without a cycle, the longest paths stop growing after as many sweeps as there are vertices. */
bool graph_has_cycle(const struct graph *graph, size_t vertex_count)
{
    size_t *depth = mem_alloc(vertex_count, sizeof *depth);
    bool grows = graph->edges.count > 0;
    for (size_t sweep = 0; grows && sweep < vertex_count; sweep++) {
        grows = false;
        for (const struct edge *edge = graph->edges.items;
             edge < graph->edges.items + graph->edges.count; edge++) {
            if (depth[edge->from] > depth[edge->to])
                continue;
            depth[edge->from] = depth[edge->to] + 1;
            grows = true;
        }
    }
    free(depth);
    return grows;
}

void graph_free(struct graph *graph)
{
    VEC_FREE(&graph->edges);
}

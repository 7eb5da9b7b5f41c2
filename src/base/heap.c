#include "base/heap.h"

static void set(struct heap *heap, size_t index, struct heap_link *link)
{
    heap->links.items[index] = link;
    link->place = index + 1;
}

static size_t first_child(const struct heap *heap, size_t index)
{
    struct heap_link **links = heap->links.items;
    size_t left = 2 * index + 1;
    bool right_first = left + 1 < heap->links.count && heap->precedes(links[left + 1], links[left]);
    return right_first ? left + 1 : left;
}

/* Moves the gap at `index` up or down until `link` belongs in it. */
static void settle(struct heap *heap, size_t index, struct heap_link *link)
{
    struct heap_link **links = heap->links.items;
    while (index > 0 && heap->precedes(link, links[(index - 1) / 2])) {
        set(heap, index, links[(index - 1) / 2]);
        index = (index - 1) / 2;
    }
    for (;;) {
        size_t child = first_child(heap, index);
        if (child >= heap->links.count || !heap->precedes(links[child], link))
            break;
        set(heap, index, links[child]);
        index = child;
    }
    set(heap, index, link);
}

void heap_put(struct heap *heap, struct heap_link *link)
{
    if (!link->place) {
        VEC_PUSH(&heap->links, link);
        link->place = heap->links.count;
    }
    settle(heap, link->place - 1, link);
}

void heap_remove(struct heap *heap, struct heap_link *link)
{
    if (!link->place)
        return;
    struct heap_link *last = heap->links.items[--heap->links.count];
    if (last != link)
        settle(heap, link->place - 1, last);
    link->place = 0;
}

struct heap_link *heap_first(const struct heap *heap)
{
    return heap->links.count ? heap->links.items[0] : NULL;
}

void heap_free(struct heap *heap)
{
    VEC_FREE(&heap->links);
}

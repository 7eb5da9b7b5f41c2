#include "model/queue.h"

bool queue_is_within(const struct queue *queue, const struct queue *ancestor)
{
    while (queue && queue != ancestor)
        queue = queue->parent;
    return queue != NULL;
}

wide queue_staying(const struct queue *queue, const char *resource)
{
    return tally_get(&queue->books[BOOK_USED], resource) -
           tally_get(&queue->books[BOOK_LEAVING], resource) - tally_get(&queue->doomed, resource);
}

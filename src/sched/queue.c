#include "sched/queue.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"

static bool goes_before(const struct waiter *a, const struct waiter *b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (a->created_ms != b->created_ms)
        return a->created_ms < b->created_ms;
    return a->arrival < b->arrival;
}

static bool waiter_precedes(const struct heap_link *a, const struct heap_link *b)
{
    return goes_before(CONTAINER_OF(a, struct waiter, in_line),
                       CONTAINER_OF(b, struct waiter, in_line));
}

static bool line_precedes(const struct heap_link *a, const struct heap_link *b)
{
    return goes_before(line_first(CONTAINER_OF(a, struct line, ready)),
                       line_first(CONTAINER_OF(b, struct line, ready)));
}

static bool wakes_earlier(const struct heap_link *a, const struct heap_link *b)
{
    return CONTAINER_OF(a, struct waiter, resting)->rest_until_ms <
           CONTAINER_OF(b, struct waiter, resting)->rest_until_ms;
}

static bool is_explained_earlier(const struct heap_link *a, const struct heap_link *b)
{
    return CONTAINER_OF(a, struct line, to_explain)->explain_at_ms <
           CONTAINER_OF(b, struct line, to_explain)->explain_at_ms;
}

void queue_init(struct queue *queue)
{
    *queue = (struct queue){
        .ready.precedes = line_precedes,
        .resting.precedes = wakes_earlier,
        .to_explain.precedes = is_explained_earlier,
    };
}

struct waiter *line_waiter(const struct line *line, size_t index)
{
    return CONTAINER_OF(line->waiters.links.items[index], struct waiter, in_line);
}

struct waiter *line_first(const struct line *line)
{
    return line_waiter(line, 0);
}

/* Names everything that the answer to a pod depends on. Shapes are interned, so one address does.
 */
static char *line_key(const struct pod *pod)
{
    return text_printf("%p %s %" PRId64 " %s", (void *)pod->shape, pod->object.ns, pod->priority,
                       text_or(pod->object.fault, ""));
}

static struct line *open_line(struct queue *queue, const struct pod *pod)
{
    char *key = line_key(pod);
    struct line *line = map_get(&queue->lines, key);
    if (line) {
        free(key);
        return line;
    }
    line = mem_alloc(1, sizeof *line);
    *line = (struct line){.key = key, .waiters.precedes = waiter_precedes};
    map_put(&queue->lines, key, line);
    return line;
}

static void close_line(struct queue *queue, struct line *line)
{
    heap_remove(&queue->to_explain, &line->to_explain);
    list_remove(&line->blocked);
    map_remove(&queue->lines, line->key);
    heap_free(&line->waiters);
    buf_free(&line->explanation.message);
    free(line->key);
    free(line);
}

static struct waiter *open_waiter(struct queue *queue, const struct pod *pod)
{
    struct waiter *waiter = map_get(&queue->waiters, pod->object.key);
    if (waiter)
        return waiter;
    waiter = mem_alloc(1, sizeof *waiter);
    waiter->uid = mem_strdup(pod->object.key);
    waiter->priority = pod->priority;
    waiter->created_ms = pod->created_ms;
    waiter->arrival = queue->arrivals++;
    map_put(&queue->waiters, waiter->uid, waiter);
    return waiter;
}

static void close_waiter(struct queue *queue, struct waiter *waiter)
{
    queue_leave(queue, waiter);
    free(waiter->uid);
    free(waiter);
}

void queue_put(struct queue *queue, struct pod *pod, int64_t now_ms)
{
    struct waiter *waiter = open_waiter(queue, pod);
    waiter->pod = pod;
    waiter->sent_to_this_version = false;
    if (waiter->rest_until_ms > now_ms) {
        queue_leave(queue, waiter);
        heap_put(&queue->resting, &waiter->resting);
        return;
    }
    struct line *line = open_line(queue, pod);
    if (line != waiter->line) {
        queue_leave(queue, waiter);
        waiter->line = line;
        heap_put(&line->waiters, &waiter->in_line);
        if (!line->blocked.list)
            heap_put(&queue->ready, &line->ready);
    }
    list_append(&queue->entered, &waiter->to_report);
}

void queue_remove(struct queue *queue, const char *uid)
{
    struct waiter *waiter = map_remove(&queue->waiters, uid);
    if (waiter)
        close_waiter(queue, waiter);
}

void queue_leave(struct queue *queue, struct waiter *waiter)
{
    struct line *line = waiter->line;
    heap_remove(&queue->resting, &waiter->resting);
    list_remove(&waiter->to_report);
    if (!line)
        return;
    heap_remove(&queue->ready, &line->ready);
    heap_remove(&line->waiters, &waiter->in_line);
    waiter->line = NULL;
    if (!line->waiters.links.count)
        close_line(queue, line);
    else if (!line->blocked.list)
        heap_put(&queue->ready, &line->ready);
}

struct waiter *queue_first(struct queue *queue, int64_t now_ms)
{
    while (queue_deadline(queue) <= now_ms) {
        struct waiter *rested = CONTAINER_OF(heap_first(&queue->resting), struct waiter, resting);
        queue_put(queue, rested->pod, now_ms);
    }
    struct heap_link *first = heap_first(&queue->ready);
    return first ? line_first(CONTAINER_OF(first, struct line, ready)) : NULL;
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct waiter *a = *(struct waiter *const *)left;
    const struct waiter *b = *(struct waiter *const *)right;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

struct waiter **queue_by_arrival(const struct queue *queue, struct arena *arena, size_t *count)
{
    struct waiter **waiters = arena_alloc(arena, queue->waiters.count, sizeof *waiters);
    *count = 0;
    MAP_FOR_EACH (entry, &queue->waiters)
        waiters[(*count)++] = entry->value;
    sort(waiters, *count, sizeof *waiters, compare_arrivals);
    return waiters;
}

size_t queue_reserved(const struct queue *queue)
{
    size_t standing = queue->resting.links.count;
    MAP_FOR_EACH (entry, &queue->lines)
        standing += ((const struct line *)entry->value)->waiters.links.count;
    return queue->waiters.count - standing;
}

void queue_block(struct queue *queue, struct line *line)
{
    heap_remove(&queue->ready, &line->ready);
    list_append(&queue->blocked, &line->blocked);
}

void queue_unblock_all(struct queue *queue)
{
    struct link *link;
    while ((link = list_pop(&queue->blocked)))
        heap_put(&queue->ready, &CONTAINER_OF(link, struct line, blocked)->ready);
}

int64_t queue_deadline(const struct queue *queue)
{
    struct heap_link *first = heap_first(&queue->resting);
    return first ? CONTAINER_OF(first, struct waiter, resting)->rest_until_ms : NEVER;
}

void queue_free(struct queue *queue)
{
    MAP_FOR_EACH (entry, &queue->waiters)
        close_waiter(queue, entry->value);
    map_free(&queue->waiters);
    map_free(&queue->lines);
    heap_free(&queue->ready);
    heap_free(&queue->resting);
    heap_free(&queue->to_explain);
}

#include "sched/queue.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"

#define REST_FIRST_MS SECOND_MS
#define REST_MOST_MS (10 * SECOND_MS)
#define CONFLICTS_WITHOUT_REST 3 /* Most mean only that someone edited an object. */
#define LABEL_KEYS_MAX 64        /* Each new one files every waiter anew. */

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

static bool label_counts(const struct queue *queue, const char *key)
{
    struct strings keys = {(const char **)queue->label_keys.items, queue->label_keys.count};
    return queue->all_labels_count || strings_contain(keys, key);
}

/* Names everything that the answer to a pod depends on. */
static char *line_key(const struct queue *queue, const struct waiter *waiter)
{
    const struct pod *pod = waiter->pod;
    if (waiter->hold)
        return text_printf("holder %s", waiter->uid);
    struct buf key = {0};
    buf_printf(&key, "%" PRIu64 " %s %" PRId64 " %d %s", pod->shape->serial, pod->object.ns,
               pod->priority, pod->may_preempt, text_or(pod->object.fault, ""));
    for (size_t i = 0; i < pod->claim_count; i++)
        buf_printf(&key, "\n%s %s", pod->claims[i].key,
                   pod->claims[i].ephemeral ? waiter->uid : "");
    for (const struct label *label = pod->labels.items;
         label < pod->labels.items + pod->labels.count; label++) {
        if (label_counts(queue, label->key))
            buf_printf(&key, "\n%s=%s", label->key, label->value);
    }
    return buf_take(&key);
}

static struct line *open_line(struct queue *queue, const struct waiter *waiter)
{
    char *key = line_key(queue, waiter);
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
    free(waiter->shunned_node);
    free(waiter->uid);
    free(waiter);
}

void queue_refile(struct queue *queue, struct waiter *waiter, int64_t now_ms)
{
    struct line *line = waiter->rest_until_ms > now_ms ? NULL : open_line(queue, waiter);
    if (!line) {
        queue_leave(queue, waiter);
        heap_put(&queue->resting, &waiter->resting);
    } else if (line != waiter->line) {
        queue_leave(queue, waiter);
        waiter->line = line;
        heap_put(&line->waiters, &waiter->in_line);
        if (!line->blocked.list)
            heap_put(&queue->ready, &line->ready);
    }
    if (line && !waiter->hold)
        list_append(&queue->entered, &waiter->to_report);
    if (line && waiter->pod->nominated_node && !waiter->nomination_checked)
        list_append(&queue->nominated, &waiter->to_check);
}

void queue_put(struct queue *queue, struct pod *pod, int64_t now_ms)
{
    struct waiter *waiter = open_waiter(queue, pod);
    waiter->pod = pod;
    waiter->sent_to_this_version = false;
    queue_refile(queue, waiter, now_ms);
}

/* Returns whether it reads a label that did not count before. */
static bool learn_query(struct queue *queue, const struct pod_query *query)
{
    bool learnt = false;
    for (size_t i = 0; query->labels && i < query->labels->count; i++) {
        const char *key = query->labels->items[i].key;
        if (label_counts(queue, key))
            continue;
        VEC_PUSH(&queue->label_keys, mem_strdup(key));
        queue->all_labels_count = queue->label_keys.count > LABEL_KEYS_MAX;
        learnt = true;
    }
    return learnt;
}

void queue_learn_rules(struct queue *queue, const struct shape *shape, int64_t now_ms)
{
    bool learnt = false;
    for (size_t i = 0; i < shape->terms.count; i++)
        learnt |= shape->terms.items[i].kind != TERM_PREFERS &&
                  learn_query(queue, &shape->terms.items[i].query);
    for (size_t i = 0; i < shape->spreads.count; i++)
        learnt |=
            shape->spreads.items[i].required && learn_query(queue, &shape->spreads.items[i].query);
    if (!learnt)
        return;
    struct arena arena = {0};
    size_t count;
    struct waiter **waiters = queue_by_arrival(queue, &arena, &count);
    for (size_t i = 0; i < count; i++) {
        if (waiters[i]->line)
            queue_refile(queue, waiters[i], now_ms);
    }
    arena_free(&arena);
}

void waiter_failed(struct waiter *waiter, bool conflict, int64_t now_ms)
{
    waiter->failures += waiter->failures < INT32_MAX;
    if (!conflict || waiter->failures > CONFLICTS_WITHOUT_REST)
        waiter->rest_until_ms =
            now_ms + doubling_delay(REST_FIRST_MS, REST_MOST_MS, waiter->failures);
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
    list_remove(&waiter->to_check);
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
        queue_refile(queue, rested, now_ms);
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

size_t queue_standing(const struct queue *queue)
{
    size_t standing = queue->resting.links.count;
    MAP_FOR_EACH (entry, &queue->lines)
        standing += ((const struct line *)entry->value)->waiters.links.count;
    return standing;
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
    for (size_t i = 0; i < queue->label_keys.count; i++)
        free(queue->label_keys.items[i]);
    VEC_FREE(&queue->label_keys);
}

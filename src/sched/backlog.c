#include "sched/backlog.h"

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

void backlog_init(struct backlog *backlog)
{
    *backlog = (struct backlog){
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

static bool label_counts(const struct backlog *backlog, const char *key)
{
    struct strings keys = {(const char **)backlog->label_keys.items, backlog->label_keys.count};
    return backlog->all_labels_count || strings_contain(keys, key);
}

/* Names everything that the answer to a pod depends on. */
static char *line_key(const struct backlog *backlog, const struct waiter *waiter)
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
        if (label_counts(backlog, label->key))
            buf_printf(&key, "\n%s=%s", label->key, label->value);
    }
    return buf_take(&key);
}

static struct line *open_line(struct backlog *backlog, const struct waiter *waiter)
{
    char *key = line_key(backlog, waiter);
    struct line *line = map_get(&backlog->lines, key);
    if (line) {
        free(key);
        return line;
    }
    line = mem_alloc(1, sizeof *line);
    *line = (struct line){.key = key, .waiters.precedes = waiter_precedes};
    map_put(&backlog->lines, key, line);
    return line;
}

static void close_line(struct backlog *backlog, struct line *line)
{
    heap_remove(&backlog->to_explain, &line->to_explain);
    list_remove(&line->blocked);
    map_remove(&backlog->lines, line->key);
    heap_free(&line->waiters);
    buf_free(&line->explanation.message);
    free(line->key);
    free(line);
}

static struct waiter *open_waiter(struct backlog *backlog, const struct pod *pod)
{
    struct waiter *waiter = map_get(&backlog->waiters, pod->object.key);
    if (waiter)
        return waiter;
    waiter = mem_alloc(1, sizeof *waiter);
    waiter->uid = mem_strdup(pod->object.key);
    waiter->priority = pod->priority;
    waiter->created_ms = pod->created_ms;
    waiter->arrival = backlog->arrivals++;
    map_put(&backlog->waiters, waiter->uid, waiter);
    return waiter;
}

static void close_waiter(struct backlog *backlog, struct waiter *waiter)
{
    backlog_leave(backlog, waiter);
    free(waiter->shunned_node);
    free(waiter->uid);
    free(waiter);
}

void backlog_refile(struct backlog *backlog, struct waiter *waiter, int64_t now_ms)
{
    struct line *line = waiter->rest_until_ms > now_ms ? NULL : open_line(backlog, waiter);
    if (!line) {
        backlog_leave(backlog, waiter);
        heap_put(&backlog->resting, &waiter->resting);
    } else if (line != waiter->line) {
        backlog_leave(backlog, waiter);
        waiter->line = line;
        heap_put(&line->waiters, &waiter->in_line);
        if (!line->blocked.list)
            heap_put(&backlog->ready, &line->ready);
    }
    if (line && !waiter->hold)
        list_append(&backlog->entered, &waiter->to_report);
    if (line && waiter->pod->nominated_node && !waiter->nomination_checked)
        list_append(&backlog->nominated, &waiter->to_check);
}

void backlog_put(struct backlog *backlog, struct pod *pod, int64_t now_ms)
{
    struct waiter *waiter = open_waiter(backlog, pod);
    waiter->pod = pod;
    waiter->sent_to_this_version = false;
    backlog_refile(backlog, waiter, now_ms);
}

/* Returns whether it reads a label that did not count before. */
static bool learn_query(struct backlog *backlog, const struct pod_query *query)
{
    bool learnt = false;
    for (size_t i = 0; query->labels && i < query->labels->count; i++) {
        const char *key = query->labels->items[i].key;
        if (label_counts(backlog, key))
            continue;
        VEC_PUSH(&backlog->label_keys, mem_strdup(key));
        backlog->all_labels_count = backlog->label_keys.count > LABEL_KEYS_MAX;
        learnt = true;
    }
    return learnt;
}

void backlog_learn_rules(struct backlog *backlog, const struct shape *shape, int64_t now_ms)
{
    bool learnt = false;
    for (size_t i = 0; i < shape->terms.count; i++)
        learnt |= shape->terms.items[i].kind != TERM_PREFERS &&
                  learn_query(backlog, &shape->terms.items[i].query);
    for (size_t i = 0; i < shape->spreads.count; i++)
        learnt |= shape->spreads.items[i].required &&
                  learn_query(backlog, &shape->spreads.items[i].query);
    if (!learnt)
        return;
    struct arena arena = {0};
    size_t count;
    struct waiter **waiters = backlog_by_arrival(backlog, &arena, &count);
    for (size_t i = 0; i < count; i++) {
        if (waiters[i]->line)
            backlog_refile(backlog, waiters[i], now_ms);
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

void backlog_remove(struct backlog *backlog, const char *uid)
{
    struct waiter *waiter = map_remove(&backlog->waiters, uid);
    if (waiter)
        close_waiter(backlog, waiter);
}

void backlog_leave(struct backlog *backlog, struct waiter *waiter)
{
    struct line *line = waiter->line;
    heap_remove(&backlog->resting, &waiter->resting);
    list_remove(&waiter->to_report);
    list_remove(&waiter->to_check);
    if (!line)
        return;
    heap_remove(&backlog->ready, &line->ready);
    heap_remove(&line->waiters, &waiter->in_line);
    waiter->line = NULL;
    if (!line->waiters.links.count)
        close_line(backlog, line);
    else if (!line->blocked.list)
        heap_put(&backlog->ready, &line->ready);
}

struct waiter *backlog_first(struct backlog *backlog, int64_t now_ms)
{
    while (backlog_deadline(backlog) <= now_ms) {
        struct waiter *rested = CONTAINER_OF(heap_first(&backlog->resting), struct waiter, resting);
        backlog_refile(backlog, rested, now_ms);
    }
    struct heap_link *first = heap_first(&backlog->ready);
    return first ? line_first(CONTAINER_OF(first, struct line, ready)) : NULL;
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct waiter *a = *(struct waiter *const *)left;
    const struct waiter *b = *(struct waiter *const *)right;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

struct waiter **backlog_by_arrival(const struct backlog *backlog, struct arena *arena,
                                   size_t *count)
{
    struct waiter **waiters = arena_alloc(arena, backlog->waiters.count, sizeof *waiters);
    *count = 0;
    MAP_FOR_EACH (entry, &backlog->waiters)
        waiters[(*count)++] = entry->value;
    sort(waiters, *count, sizeof *waiters, compare_arrivals);
    return waiters;
}

size_t backlog_standing(const struct backlog *backlog)
{
    size_t standing = backlog->resting.links.count;
    MAP_FOR_EACH (entry, &backlog->lines)
        standing += ((const struct line *)entry->value)->waiters.links.count;
    return standing;
}

void backlog_block(struct backlog *backlog, struct line *line)
{
    heap_remove(&backlog->ready, &line->ready);
    list_append(&backlog->blocked, &line->blocked);
}

void backlog_unblock_all(struct backlog *backlog)
{
    struct link *link;
    while ((link = list_pop(&backlog->blocked)))
        heap_put(&backlog->ready, &CONTAINER_OF(link, struct line, blocked)->ready);
}

int64_t backlog_deadline(const struct backlog *backlog)
{
    struct heap_link *first = heap_first(&backlog->resting);
    return first ? CONTAINER_OF(first, struct waiter, resting)->rest_until_ms : NEVER;
}

void backlog_free(struct backlog *backlog)
{
    MAP_FOR_EACH (entry, &backlog->waiters)
        close_waiter(backlog, entry->value);
    map_free(&backlog->waiters);
    map_free(&backlog->lines);
    heap_free(&backlog->ready);
    heap_free(&backlog->resting);
    heap_free(&backlog->to_explain);
    for (size_t i = 0; i < backlog->label_keys.count; i++)
        free(backlog->label_keys.items[i]);
    VEC_FREE(&backlog->label_keys);
}

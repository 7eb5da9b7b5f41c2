#include "sched/backlog.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "sched/shares.h"

#define URGENT_AISLE "!" /* No queue has such a name. */
#define REST_FIRST_MS SECOND_MS
#define REST_MOST_MS (10 * SECOND_MS)
#define CONFLICTS_WITHOUT_REST 3 /* Most mean only that someone edited an object. */
#define LABEL_KEYS_MAX 64        /* Each new one files every waiter anew. */

static bool is_older(const struct waiter *a, const struct waiter *b)
{
    if (a->standing.created_ms != b->standing.created_ms)
        return a->standing.created_ms < b->standing.created_ms;
    return a->arrival < b->arrival;
}

static bool waiter_precedes(const struct heap_link *left, const struct heap_link *right)
{
    const struct waiter *a = CONTAINER_OF(left, struct waiter, in_line);
    const struct waiter *b = CONTAINER_OF(right, struct waiter, in_line);
    return a->priority != b->priority ? a->priority > b->priority : is_older(a, b);
}

static bool goes_before(const struct waiter *a, const struct line *line_a, const struct waiter *b,
                        const struct line *line_b)
{
    if (a->priority != b->priority)
        return a->priority > b->priority;
    if (a->standing.is_spare != b->standing.is_spare)
        return b->standing.is_spare;
    return line_a->share != line_b->share ? line_a->share < line_b->share : is_older(a, b);
}

bool waiter_goes_before(const struct waiter *a, const struct waiter *b)
{
    return goes_before(a, a->line, b, b->line);
}

static bool line_precedes(const struct heap_link *left, const struct heap_link *right)
{
    const struct line *a = CONTAINER_OF(left, struct line, ready);
    const struct line *b = CONTAINER_OF(right, struct line, ready);
    return goes_before(line_first(a), a, line_first(b), b);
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

static const char *aisle_name(const struct waiter *waiter)
{
    bool is_urgent =
        waiter->standing.is_team ? waiter->standing.is_urgent : waiter_awaits_restoring(waiter);
    return is_urgent ? URGENT_AISLE : queue_of(waiter->pod)->name;
}

/* Names everything that the answer to a pod depends on. */
static char *line_key(const struct backlog *backlog, const struct waiter *waiter)
{
    const struct pod *pod = waiter->pod;
    const struct standing *standing = &waiter->standing;
    struct buf key = {0};
    buf_append_text(&key, aisle_name(waiter));
    if (in_real_gang(pod))
        buf_printf(&key, "\n%s\n%d%d %s", pod->gang->key, standing->is_team, standing->is_spare,
                   text_or(standing->part, ""));
    if (standing->is_team)
        return buf_take(&key);
    if (waiter->hold || waiter_awaits_restoring(waiter)) {
        buf_printf(&key, "\nholder %s", waiter->uid);
        return buf_take(&key);
    }
    buf_printf(&key, "\n%" PRIu64 " %s %" PRId64 " %d%d %s", pod->shape->serial, pod->object.ns,
               pod->priority, pod->may_preempt, pod->is_system, text_or(pod->object.fault, ""));
    if (pod->shape->card_filter.apart)
        buf_printf(&key, "\napart %s", pod->gang->key);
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

static struct aisle *open_aisle(struct backlog *backlog, const char *name)
{
    struct aisle *aisle = map_get(&backlog->aisles, name);
    if (!aisle) {
        aisle = mem_alloc(1, sizeof *aisle);
        *aisle = (struct aisle){mem_strdup(name), text_equal(name, URGENT_AISLE),
                                .ready.precedes = line_precedes};
        map_put(&backlog->aisles, aisle->name, aisle);
        list_append(&backlog->aisles_in_use, &aisle->in_use);
    }
    aisle->line_count++;
    return aisle;
}

static void leave_aisle(struct backlog *backlog, struct aisle *aisle)
{
    if (--aisle->line_count)
        return;
    map_remove(&backlog->aisles, aisle->name);
    list_remove(&aisle->in_use);
    heap_free(&aisle->ready);
    free(aisle->stopped_by);
    free(aisle->name);
    free(aisle);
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
    *line = (struct line){key, open_aisle(backlog, aisle_name(waiter)), waiter->standing.is_team,
                          waiter->standing.share, .waiters.precedes = waiter_precedes};
    map_put(&backlog->lines, key, line);
    return line;
}

static void close_line(struct backlog *backlog, struct line *line)
{
    heap_remove(&backlog->to_explain, &line->to_explain);
    list_remove(&line->blocked);
    list_remove(&line->in_bay);
    map_remove(&backlog->lines, line->key);
    leave_aisle(backlog, line->aisle);
    heap_free(&line->waiters);
    buf_free(&line->explanation.message);
    buf_free(&line->verdict.message);
    free(line->key);
    free(line);
}

/* Call when its waiters have changed. A team is then worth another try. */
static void rejoin_aisle(struct line *line)
{
    if (line->is_team) {
        list_remove(&line->blocked);
        list_remove(&line->in_bay);
        line->is_judged = false;
    }
    if (!line->blocked.list)
        heap_put(&line->aisle->ready, &line->ready);
}

static struct waiter *open_waiter(struct backlog *backlog, const struct pod *pod)
{
    struct waiter *waiter = map_get(&backlog->waiters, pod->object.key);
    if (waiter)
        return waiter;
    waiter = mem_alloc(1, sizeof *waiter);
    waiter->uid = mem_strdup(pod->object.key);
    waiter->priority = pod->priority;
    waiter->standing.created_ms = pod->created_ms;
    waiter->arrival = backlog->arrivals++;
    map_put(&backlog->waiters, waiter->uid, waiter);
    return waiter;
}

static void close_waiter(struct backlog *backlog, struct waiter *waiter)
{
    backlog_leave(backlog, waiter);
    free(waiter->shunned_node);
    free(waiter->outwaited_node);
    free((char *)waiter->standing.part);
    free(waiter->uid);
    free(waiter);
}

void backlog_refile(struct backlog *backlog, struct waiter *waiter, int64_t now_ms)
{
    if (waiter->priority != waiter->pod->priority) {
        backlog_leave(backlog, waiter);
        waiter->priority = waiter->pod->priority;
    }
    struct line *line = waiter->rest_until_ms > now_ms ? NULL : open_line(backlog, waiter);
    if (!line) {
        backlog_leave(backlog, waiter);
        heap_put(&backlog->resting, &waiter->resting);
    } else if (line != waiter->line) {
        backlog_leave(backlog, waiter);
        waiter->line = line;
        heap_put(&line->waiters, &waiter->in_line);
        rejoin_aisle(line);
    }
    if (line && !waiter->hold)
        list_append(&backlog->entered, &waiter->to_report);
}

void backlog_put(struct backlog *backlog, struct pod *pod, int64_t now_ms)
{
    struct waiter *waiter = open_waiter(backlog, pod);
    uint64_t traits = text_hash(pod->shape->serial ^ pod->label_bits, text_or(pod->role, ""));
    waiter->pod = pod;
    waiter->sent_to_this_version = false;
    if (!in_real_gang(pod) && (waiter->standing.is_team || waiter->standing.is_spare))
        backlog_set_standing(backlog, waiter, (struct standing){.created_ms = pod->created_ms},
                             true, now_ms);
    backlog_refile(backlog, waiter, now_ms);
    if (waiter->line && traits != waiter->traits)
        rejoin_aisle(waiter->line);
    waiter->traits = traits;
}

static bool stands_alike(const struct standing *a, const struct standing *b)
{
    return a->created_ms == b->created_ms && a->is_team == b->is_team &&
           a->is_spare == b->is_spare && a->is_urgent == b->is_urgent &&
           a->keeps_near == b->keeps_near && text_equal(a->part, b->part);
}

void backlog_set_standing(struct backlog *backlog, struct waiter *waiter, struct standing standing,
                          bool redefined, int64_t now_ms)
{
    bool moves = !stands_alike(&waiter->standing, &standing);
    if (moves) {
        backlog_leave(backlog, waiter);
        free((char *)waiter->standing.part);
        waiter->standing = standing;
        waiter->standing.part = mem_strdup(standing.part);
    }
    waiter->standing.share = standing.share;
    if (moves || redefined)
        backlog_refile(backlog, waiter, now_ms);
    struct line *line = waiter->line;
    if (!line || line->share == standing.share)
        return;
    line->share = standing.share;
    if (!line->blocked.list)
        heap_put(&line->aisle->ready, &line->ready);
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
    if (!line)
        return;
    heap_remove(&line->aisle->ready, &line->ready);
    heap_remove(&line->waiters, &waiter->in_line);
    waiter->line = NULL;
    if (line->waiters.links.count)
        rejoin_aisle(line);
    else
        close_line(backlog, line);
}

void backlog_wake(struct backlog *backlog, int64_t now_ms)
{
    while (backlog_deadline(backlog) <= now_ms) {
        struct waiter *rested = CONTAINER_OF(heap_first(&backlog->resting), struct waiter, resting);
        backlog_refile(backlog, rested, now_ms);
    }
}

static struct line *first_in_aisle(const struct link *in_use)
{
    struct heap_link *first = heap_first(&CONTAINER_OF(in_use, struct aisle, in_use)->ready);
    return first ? CONTAINER_OF(first, struct line, ready) : NULL;
}

static bool aisle_precedes(const struct line *a, const struct line *b, struct gangs *gangs)
{
    if (a->aisle->is_urgent || b->aisle->is_urgent)
        return a->aisle->is_urgent;
    shares_refresh(gangs);
    int order = shares_compare(queue_of(line_first(a)->pod), queue_of(line_first(b)->pod));
    return order ? order < 0 : line_precedes(&a->ready, &b->ready);
}

struct line *backlog_first(const struct backlog *backlog, struct gangs *gangs)
{
    struct line *best = NULL;
    LIST_FOR_EACH (link, &backlog->aisles_in_use) {
        struct line *line = first_in_aisle(link);
        if (line && (!best || aisle_precedes(line, best, gangs)))
            best = line;
    }
    return best;
}

bool backlog_has_ready(const struct backlog *backlog)
{
    LIST_FOR_EACH (link, &backlog->aisles_in_use) {
        if (first_in_aisle(link))
            return true;
    }
    return false;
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
    heap_remove(&line->aisle->ready, &line->ready);
    list_remove(&line->in_bay);
    list_append(&backlog->blocked, &line->blocked);
}

void backlog_unblock(struct line *line)
{
    list_remove(&line->in_bay);
    list_remove(&line->blocked);
    heap_put(&line->aisle->ready, &line->ready);
}

void backlog_unblock_all(struct backlog *backlog)
{
    while (backlog->blocked.count)
        backlog_unblock(CONTAINER_OF(backlog->blocked.first, struct line, blocked));
    LIST_FOR_EACH (in_use, &backlog->aisles_in_use)
        mem_replace(&CONTAINER_OF(in_use, struct aisle, in_use)->stopped_by, NULL);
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
    map_free(&backlog->aisles);
    heap_free(&backlog->resting);
    heap_free(&backlog->to_explain);
    for (size_t i = 0; i < backlog->label_keys.count; i++)
        free(backlog->label_keys.items[i]);
    VEC_FREE(&backlog->label_keys);
}

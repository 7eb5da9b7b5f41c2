#include "sched/sched.h"

#include "base/number.h"
#include "sched/node_fit.h"

#define REST_FIRST_MS SECOND_MS
#define REST_MOST_MS (10 * SECOND_MS)
#define CONFLICTS_WITHOUT_REST 3 /* A conflict usually means only that someone edited the pod. */

void sched_init(struct sched *sched, struct strings scheduler_names)
{
    *sched = (struct sched){.scheduler_names = scheduler_names};
    queue_init(&sched->queue);
}

void sched_free(struct sched *sched)
{
    queue_free(&sched->queue);
    reports_free(&sched->reports);
    placer_free(&sched->placer);
    ledger_free(&sched->ledger);
}

bool sched_owns(const struct sched *sched, const struct pod *pod)
{
    return !sched->scheduler_names.count ||
           strings_contain(sched->scheduler_names, pod->scheduler_name);
}

static void put_pod(struct sched *sched, struct pod *pod, int64_t now_ms)
{
    bool waits = !pod->node_name && !pod->gated && !pod->terminating && !pod->finished &&
                 sched_owns(sched, pod);
    if (!waits)
        queue_remove(&sched->queue, pod->object.key);
    if (ledger_put(&sched->ledger, &pod->object) && waits)
        queue_put(&sched->queue, pod, now_ms);
}

void sched_put(struct sched *sched, struct object *object, int64_t now_ms)
{
    uint64_t before = sched->ledger.clock;
    if (object->kind == KIND_POD)
        put_pod(sched, as_pod(object), now_ms);
    else
        ledger_put(&sched->ledger, object);
    sched->has_news |= sched->ledger.clock != before;
}

void sched_remove(struct sched *sched, enum kind kind, const char *key)
{
    uint64_t before = sched->ledger.clock;
    if (kind == KIND_POD)
        queue_remove(&sched->queue, key);
    ledger_remove(&sched->ledger, kind, key);
    sched->has_news |= sched->ledger.clock != before;
}

void sched_begin_list(struct sched *sched, enum kind kind)
{
    ledger_begin_list(&sched->ledger, kind);
}

void sched_end_list(struct sched *sched, enum kind kind)
{
    struct arena arena = {0};
    struct strings gone = ledger_unlisted(&sched->ledger, kind, &arena);
    for (size_t i = 0; i < gone.count; i++)
        sched_remove(sched, kind, gone.items[i]);
    arena_free(&arena);
}

/* Once for a whole batch of events, however many there were. */
static void act_on_news(struct sched *sched)
{
    if (sched->has_news)
        queue_unblock_all(&sched->queue);
    sched->has_news = false;
}

/* Where no node fitted before, only one that has changed since can fit now. */
static bool still_has_no_node(const struct sched *sched, const struct line *line)
{
    if (!line->no_node_as_of)
        return false;
    const struct shape *shape = line_first(line)->pod->shape;
    struct effort effort = FULL_EFFORT;
    const struct node *node = NULL;
    while ((node = ledger_next_changed(&sched->ledger, node, line->no_node_as_of))) {
        if (node_could_fit(shape, node, &effort))
            return false;
    }
    return true;
}

static void reserve(struct sched *sched, struct waiter *waiter, const struct placement *placement)
{
    struct arena arena = {0};
    struct pod *pod = waiter->pod;
    queue_leave(&sched->queue, waiter);
    ledger_reserve(&sched->ledger, pod, placement->node,
                   card_choice_grants(&placement->choice, pod->shape, placement->node, &arena));
    arena_free(&arena);
}

bool sched_place_step(struct sched *sched, int64_t now_ms, struct intent *intent)
{
    *intent = (struct intent){0};
    act_on_news(sched);
    struct waiter *waiter = queue_first(&sched->queue, now_ms);
    if (!waiter)
        return false;

    struct line *line = waiter->line;
    struct placement placement;
    enum outcome outcome = still_has_no_node(sched, line)
                               ? OUTCOME_NO_NODE
                               : place(&sched->placer, &sched->ledger, waiter->pod, &placement);
    line->no_node_as_of = outcome == OUTCOME_NO_NODE ? sched->ledger.clock : 0;
    if (outcome == OUTCOME_PLACED) {
        reserve(sched, waiter, &placement);
        *intent = (struct intent){INTENT_BIND, .pod = waiter->pod};
    } else {
        queue_block(&sched->queue, line);
        reports_line_blocked(&sched->queue, line);
    }
    return true;
}

bool sched_report_step(struct sched *sched, int64_t now_ms, struct intent *intent)
{
    /* A blocked line may fit by now, and must be tried before anyone says that it does not. */
    act_on_news(sched);
    return reports_step(&sched->reports, &sched->queue, &sched->ledger, now_ms, intent);
}

int64_t sched_place_deadline(const struct sched *sched)
{
    return heap_first(&sched->queue.ready) ? INT64_MIN : queue_deadline(&sched->queue);
}

int64_t sched_report_deadline(const struct sched *sched)
{
    return reports_deadline(&sched->queue);
}

void sched_bind_failed(struct sched *sched, const char *uid, bool conflict, int64_t now_ms)
{
    struct waiter *waiter = map_get(&sched->queue.waiters, uid);
    CHECK(waiter && waiter->pod->node);
    waiter->failed_binds += waiter->failed_binds < INT32_MAX;
    waiter->sent_message = 0; /* Its status is about to say something else. */
    if (!conflict || waiter->failed_binds > CONFLICTS_WITHOUT_REST)
        waiter->rest_until_ms =
            now_ms + doubling_delay(REST_FIRST_MS, REST_MOST_MS, waiter->failed_binds);
}

void sched_abandon(struct sched *sched, int64_t now_ms)
{
    struct arena arena = {0};
    size_t count;
    struct waiter **waiters = queue_by_arrival(&sched->queue, &arena, &count);
    for (size_t i = 0; i < count; i++) {
        ledger_cancel(&sched->ledger, waiters[i]->pod);
        waiters[i]->sent_message = 0;
        queue_put(&sched->queue, waiters[i]->pod, now_ms);
    }
    arena_free(&arena);
    sched->has_news = true;
}

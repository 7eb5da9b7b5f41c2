#include "sched/statuses.h"

#include <inttypes.h>

#include "base/number.h"
#include "sched/enqueue.h"
#include "sched/gangs.h"

#define SWEEP_PAUSE_MS SECOND_MS /* A queue's figures change with every pod. */

/* A group makes no pods until it is admitted, and only pods can hold a place in line. So a queue
 * that is always full must not keep it out for long. */
#define ADMISSION_WAIT_MS MINUTE_MS

static int64_t admission_ms(const struct sched *sched, const struct gang *gang)
{
    return add64(gang->spec->created_ms, ADMISSION_WAIT_MS - sched->unix_offset_ms);
}

static bool is_admitted(const struct sched *sched, const struct gang *gang, int64_t now_ms,
                        struct explanation *why)
{
    const struct sharing_rules *rules = &sched->options.sharing;
    bool was = gang->spec->shown.phase > PHASE_PENDING;
    bool asks_now = !was && !rules->preempt && now_ms < admission_ms(sched, gang);
    const struct gangs *gangs = &sched->ledger.gangs;
    return enqueue_is_open(gang, why) && enqueue_has_room(rules, gangs, gang, COUNT_NONE, why) &&
           (!asks_now || enqueue_has_room(rules, gangs, gang, COUNT_ALL, why));
}

/* That of its waiting pods, once they have been given one. */
static const struct explanation *line_verdict(const struct sched *sched, const struct gang *gang)
{
    LIST_FOR_EACH (link, &gang->members) {
        const struct waiter *waiter =
            map_get(&sched->backlog.waiters, gang_member(link)->object.key);
        if (waiter && waiter->line && waiter->line->explained && !waiter->standing.is_spare)
            return &waiter->line->explanation;
    }
    return NULL;
}

static enum phase phase_of(const struct gang *gang, struct head_count count, bool is_blocked,
                           bool admitted)
{
    int64_t live = count.bound + count.terminating;
    int64_t placed = live + count.failed + count.succeeded;
    if (count.running && count.bound && is_blocked)
        return PHASE_UNKNOWN;
    if (placed && placed >= gang->least)
        return live || count.waiting || count.reserved ? PHASE_RUNNING : PHASE_COMPLETED;
    if (gang->spec->shown.phase == PHASE_COMPLETED && !live && !count.waiting && !count.reserved)
        return PHASE_COMPLETED; /* Its pods have been cleared away. */
    return admitted || live || count.reserved ? PHASE_INQUEUE : PHASE_PENDING;
}

static void set_refusal(struct gang_status *status, const struct gang *gang,
                        struct head_count count, const struct explanation *why, struct arena *arena)
{
    int64_t placed = count.bound + count.succeeded;
    status->verdict = why->reason == WAIT_FOR_PEERS ? VERDICT_TOO_FEW : VERDICT_NO_ROOM;
    status->message = arena_printf(arena, "%" PRId64 "/%" PRId64 " tasks in gang unschedulable: %s",
                                   max64(0, gang->least - placed), placed + count.waiting,
                                   buf_text(&why->message));
}

struct gang_status status_of_gang(const struct sched *sched, const struct gang *gang,
                                  int64_t now_ms, struct arena *arena)
{
    const struct gang_status *shown = &gang->spec->shown;
    struct head_count count = gang_head_count(sched, gang);
    struct explanation why_not = {0};
    bool admitted = is_admitted(sched, gang, now_ms, &why_not);
    bool is_whole = count.bound + count.succeeded && gang_is_whole(gang, true);
    const struct explanation *blocked = is_whole ? NULL : line_verdict(sched, gang);
    struct gang_status status = {
        phase_of(gang, count, blocked && blocked->reason != WAIT_FOR_PEERS, admitted),
        count.running,
        count.succeeded,
        count.failed,
        .verdict = shown->verdict,
        .message = shown->message,
        .cut_short_unix_ms = gang->cut_short_unix_ms,
    };
    if (is_whole || (admitted && !count.waiting && shown->verdict != VERDICT_SCHEDULED)) {
        status.verdict = is_whole ? VERDICT_SCHEDULED : VERDICT_NONE;
        status.message = "";
    } else if (blocked || (status.phase == PHASE_PENDING && !count.waiting)) {
        explanation_drop_figures(&why_not);
        set_refusal(&status, gang, count, blocked ? blocked : &why_not, arena);
    }
    status.verdict_unix_ms = status.verdict == shown->verdict && shown->verdict_unix_ms
                                 ? shown->verdict_unix_ms
                                 : now_ms + sched->unix_offset_ms;
    buf_free(&why_not.message);
    return status;
}

/* Never 0. Times are written to the second. */
static uint64_t hash_of_gang(const struct gang_status *status)
{
    char *text = text_printf("%d %" PRId64 " %" PRId64 " %" PRId64 " %d %" PRId64,
                             (int)status->phase, status->running, status->succeeded, status->failed,
                             (int)status->verdict, status->cut_short_unix_ms / SECOND_MS);
    uint64_t hash = text_hash(text_hash(0, text), status->message) | 1;
    free(text);
    return hash;
}

/* A gang whose binds are on their way is about to need another status anyway. */
static void report_gang(struct sched *sched, struct gang *gang, int64_t now_ms,
                        struct intent *intent)
{
    struct head_count count = gang->spec ? gang_head_count(sched, gang) : (struct head_count){0};
    if (!gang->spec || count.has_foreigner ||
        (count.reserved && !gang->cut_short_unix_ms && gang->spec->shown.phase <= PHASE_INQUEUE))
        return;
    struct gang_status status = status_of_gang(sched, gang, now_ms, &sched->intent_arena);
    uint64_t hash = hash_of_gang(&status);
    if (hash != (gang->sent_status ? gang->sent_status : hash_of_gang(&gang->spec->shown))) {
        gang->sent_status = hash;
        *intent = (struct intent){INTENT_REPORT_GANG, .gang = gang,
                                  .gang_status =
                                      arena_copy(&sched->intent_arena, &status, 1, sizeof status)};
    }
    int64_t admit_ms = admission_ms(sched, gang);
    int64_t *earliest_ms = &sched->statuses.admit_at_ms;
    if (status.phase == PHASE_PENDING && admit_ms > now_ms &&
        (!*earliest_ms || admit_ms < *earliest_ms))
        *earliest_ms = admit_ms;
}

/* The same whatever the order of the resources. */
static uint64_t hash_of_queue(const struct queue_status *status, bool has_state)
{
    uint64_t hash = has_state;
    struct buf text = {0};
    for (size_t i = 0; i < status->allocated.count; i++) {
        struct amount amount = status->allocated.items[i];
        buf_truncate(&text, 0);
        amount_format(&text, amount.resource, amount.milli);
        hash += amount.milli ? text_hash(text_hash(0, amount.resource), text.bytes) : 0;
    }
    buf_truncate(&text, 0);
    for (enum phase phase = PHASE_PENDING; phase < PHASE_COUNT; phase++)
        buf_printf(&text, "%" PRId64 " ", status->groups[phase]);
    hash = text_hash(hash, text.bytes) | 1;
    buf_free(&text);
    return hash;
}

static struct map count_groups(struct sched *sched)
{
    struct map by_queue = {0};
    MAP_FOR_EACH (entry, &sched->ledger.gangs.queues.by_name)
        map_put(&by_queue, entry->key,
                arena_alloc(&sched->intent_arena, 1, sizeof(struct queue_status)));
    MAP_FOR_EACH (entry, &sched->ledger.gangs.by_key) {
        struct gang *gang = entry->value;
        if (!gang->spec || gang->asked.kind != KIND_POD_GROUP)
            continue;
        enum phase phase = gang->spec->shown.phase ? gang->spec->shown.phase : PHASE_PENDING;
        ((struct queue_status *)map_get(&by_queue, gang->queue->name))->groups[phase]++;
        if (phase <= PHASE_INQUEUE) /* Its queue may have opened, filled or emptied. */
            list_append(&sched->statuses.gangs, &gang->to_report);
    }
    return by_queue;
}

static void sweep(struct sched *sched, struct intent *intent)
{
    struct map by_queue = count_groups(sched);
    for (struct queue **next = queue_tree_list(&sched->ledger.gangs.queues, &sched->intent_arena);
         *next; next++) {
        struct queue *queue = *next;
        struct queue_status *status = map_get(&by_queue, queue->name);
        status->allocated = tally_amounts(&queue->books[BOOK_USED]);
        uint64_t hash = hash_of_queue(status, true);
        if (!queue->exists || hash == (queue->sent_status ? queue->sent_status
                                                          : hash_of_queue(&queue->spec->shown,
                                                                          queue->spec->has_state)))
            continue;
        queue->sent_status = hash;
        intent = intent_append(intent, &sched->intent_arena);
        *intent = (struct intent){INTENT_REPORT_QUEUE, .queue = queue, .queue_status = status};
    }
    map_free(&by_queue);
}

int64_t statuses_deadline(const struct sched *sched)
{
    const struct statuses *statuses = &sched->statuses;
    const struct map *objects = sched->ledger.objects;
    if (!objects[KIND_QUEUE].count && !objects[KIND_POD_GROUP].count)
        return NEVER;
    if (statuses->swept_as_of != sched->ledger.clock)
        return statuses->sweep_at_ms;
    return statuses->admit_at_ms ? max64(statuses->admit_at_ms, statuses->sweep_at_ms) : NEVER;
}

bool statuses_step(struct sched *sched, int64_t now_ms, struct intent *intent)
{
    struct statuses *statuses = &sched->statuses;
    if (statuses_deadline(sched) <= now_ms) {
        statuses->swept_as_of = sched->ledger.clock;
        statuses->sweep_at_ms = now_ms + SWEEP_PAUSE_MS;
        statuses->admit_at_ms = 0;
        sweep(sched, intent);
        return true;
    }
    struct link *link = list_pop(&statuses->gangs);
    if (link)
        report_gang(sched, CONTAINER_OF(link, struct gang, to_report), now_ms, intent);
    return link != NULL;
}

void statuses_start_over(struct sched *sched)
{
    struct gangs *gangs = &sched->ledger.gangs;
    MAP_FOR_EACH (entry, &gangs->queues.by_name)
        ((struct queue *)entry->value)->sent_status = 0;
    MAP_FOR_EACH (entry, &gangs->by_key) {
        struct gang *gang = entry->value;
        gang->sent_status = 0;
        gangs_mark_changed(gangs, gang);
    }
    sched->statuses.swept_as_of = 0;
}

#include "sim/standing.h"

#include <inttypes.h>

#include "sched/gangs.h"
#include "sched/holds.h"
#include "sched/shares.h"
#include "view/report_queues.h"

#define NAMES_MAX 3

static const char *keep(struct buf *text, struct arena *arena)
{
    const char *kept = text->length ? arena_strdup(arena, text->bytes) : NULL;
    buf_free(text);
    return kept;
}

static void describe_cards(const struct shape *shape, const struct card_request *request,
                           struct buf *out)
{
    const char *plural = request->count == 1 ? "" : "s";
    buf_separate(out, "; ");
    if (card_request_is_whole(request)) {
        buf_printf(out, "%" PRId64 " whole card%s", request->count, plural);
        return;
    }
    buf_printf(out, "%" PRId64 " card%s%s with ", request->count, plural, *plural ? ", each" : "");
    if (request->memory_mib)
        buf_printf(out, "%" PRId64 " %s", request->memory_mib, shape->family->memory_unit);
    else
        buf_printf(out, "%" PRId64 "%% of memory", request->memory_percent);
    if (request->cores)
        buf_printf(out, " and %" PRId64 "%% of cores", request->cores);
}

static const char *describe_request(const struct shape *shape, struct arena *arena)
{
    struct buf out = {0};
    for (size_t i = 0; i < shape->cards.count; i++)
        describe_cards(shape, &shape->cards.items[i], &out);
    for (size_t i = 0; i < shape->requests.count; i++) {
        const struct resource *request = &shape->requests.items[i];
        if (text_equal(request->name, RESOURCE_PODS) ||
            (shape->asked_as && text_equal(request->name, shape->asked_as->resource)))
            continue;
        buf_separate(&out, "; ");
        buf_printf(&out, "%s ", request->name);
        resource_format(&out, request->name, request->amount);
    }
    return text_or(keep(&out, arena), "only a node");
}

static const char *describe_quota(const struct quota_books *books, struct arena *arena)
{
    struct share limit = quota_limit(books);
    struct buf out = {0};
    if (limit.memory_mib != UNLIMITED)
        buf_printf(&out, "%" PRId64 " of %" PRId64 " MiB", books->booked.memory_mib,
                   limit.memory_mib);
    if (limit.cores != UNLIMITED) {
        buf_separate(&out, " and ");
        buf_printf(&out, "%" PRId64 " of %" PRId64 " cores", books->booked.cores, limit.cores);
    }
    const char *uses = keep(&out, arena);
    return uses ? arena_printf(arena, "namespace %s has %s in use", books->ns, uses) : NULL;
}

static const char *describe_gang(const struct sched *sched, const struct gang *gang,
                                 struct arena *arena)
{
    struct head_count count = gang_head_count(sched, gang);
    return arena_printf(
        arena, "needs %" PRId64 " at once; it has %" PRId64 " placed and %" PRId64 " waiting",
        gang->least, count.bound, count.waiting + count.reserved);
}

static const char *describe_queue(const struct queue *queue, struct arena *arena)
{
    struct buf use = {0};
    report_queue_use(queue, &use);
    const char *uses = keep(&use, arena);
    return arena_printf(arena, "%s uses %.0f%% of its share%s%s", queue->name,
                        queue_share(queue) * WHOLE_PERCENT, uses ? ": " : "", text_or(uses, ""));
}

static int in_turn(const void *left, const void *right)
{
    const struct waiter *a = *(const struct waiter *const *)left;
    const struct waiter *b = *(const struct waiter *const *)right;
    return waiter_goes_before(b, a) - waiter_goes_before(a, b);
}

static void add_name(struct buf *list, const char *ns, const char *name, size_t index, size_t count)
{
    if (index < NAMES_MAX) {
        buf_separate(list, index + 1 == count ? " and " : ", ");
        buf_printf(list, "%s%s%s", text_or(ns, ""), ns ? "/" : "", name);
    } else if (index == NAMES_MAX) {
        buf_printf(list, " and %zu more", count - index);
    }
}

/* A gang that has not started counts once. */
static void describe_place(const struct backlog *backlog, const struct waiter *own,
                           struct arena *arena, struct answer *answer)
{
    VEC(const struct waiter *) ahead = {0};
    own = own->line->is_team ? line_first(own->line) : own;
    MAP_FOR_EACH (entry, &backlog->waiters) {
        const struct waiter *other = entry->value;
        if (!other->line || other->line->aisle != own->line->aisle ||
            (other->line->is_team && other != line_first(other->line)))
            continue;
        answer->queue_length++;
        if (waiter_goes_before(other, own))
            VEC_PUSH(&ahead, other);
    }
    VEC_SORT(&ahead, in_turn);
    struct buf names = {0};
    for (size_t i = 0; i < ahead.count; i++) {
        const struct pod *pod = ahead.items[i]->pod;
        if (ahead.items[i]->line->is_team)
            add_name(&names, NULL, pod->gang->asked.spec_key, i, ahead.count);
        else
            add_name(&names, pod->object.ns, pod->object.name, i, ahead.count);
    }
    answer->place = ahead.count + 1;
    if (answer->queue_length > 1)
        answer->facts[TOPIC_PLACE] =
            arena_printf(arena, "%zu of %zu in its queue%s%s", answer->place, answer->queue_length,
                         ahead.count ? ", behind " : "", buf_text(&names));
    buf_free(&names);
    VEC_FREE(&ahead);
}

const char *standing_request(const struct rehearsal *rehearsal, const struct pod *pod)
{
    const char *request = describe_request(pod->shape, rehearsal->arena);
    bool is_the_one_asked_about =
        rehearsal->lead_name && pod == rehearsal_pod(rehearsal, rehearsal->lead);
    if (rehearsal->parts.count == 1 || is_the_one_asked_about)
        return request;
    return arena_printf(rehearsal->arena, "%s, in pod %s", request, pod->object.name);
}

static void describe_facts(struct rehearsal *rehearsal, const struct pod *pod,
                           struct answer *answer)
{
    struct ledger *ledger = &rehearsal->sched->ledger;
    struct arena *arena = rehearsal->arena;
    const struct queue *queue = queue_of(pod);
    shares_refresh(&ledger->gangs);
    answer->facts[TOPIC_REQUEST] = standing_request(rehearsal, pod);
    if (answer->outlook != OUTLOOK_WAITS)
        return; /* The books now count it in, and would mislead. */
    answer->facts[TOPIC_QUOTA] = describe_quota(quota_books_of(&ledger->quotas, pod), arena);
    if (in_real_gang(pod) && pod->gang->least)
        answer->facts[TOPIC_GANG] = describe_gang(rehearsal->sched, pod->gang, arena);
    if (queue && queue->exists)
        answer->facts[TOPIC_QUEUE] = describe_queue(queue, arena);
}

static void add_seat(const struct pod *pod, struct buf *out)
{
    size_t cards = 0;
    buf_printf(out, "%s %s %s", pod->object.name, pod->tentative ? "gets room on" : "goes to",
               pod->node->name);
    for (size_t card = 0; card < pod->node->spec->card_count; card++) {
        struct share share;
        if (shown_card_is_held(pod, card, &share))
            buf_printf(out, "%s%" PRId64, cards++ ? "+" : ", card ",
                       shown_card_index(pod->node, card));
    }
}

static void add_delay(const struct rehearsal *rehearsal, struct buf *out)
{
    const struct sched *sched = rehearsal->sched;
    const struct waiter *waiter = map_get(&sched->backlog.waiters, rehearsal->lead->key);
    size_t count = rehearsal->victims.count;
    struct buf names = {0};
    for (size_t i = 0; i < count; i++) {
        const struct pod *victim = ledger_pod(&sched->ledger, rehearsal->victims.items[i]);
        add_name(&names, victim->object.ns, victim->object.name, i, count);
    }
    if (count)
        buf_printf(out, "; it evicts %s", buf_text(&names));
    else if (waiter && waiter->hold)
        buf_printf(out, "; it starts when %s", hold_end(waiter->hold->reason));
    buf_free(&names);
}

static const char *describe_seats(const struct rehearsal *rehearsal)
{
    struct buf out = {0};
    size_t count = 0;
    for (size_t i = 0; i < rehearsal->parts.count; i++) {
        const struct pod *pod = rehearsal_pod(rehearsal, rehearsal->parts.items[i]);
        if (!pod || !pod->node || pod->node_name || count++ >= NAMES_MAX)
            continue;
        buf_separate(&out, "; ");
        add_seat(pod, &out);
    }
    if (count > NAMES_MAX)
        buf_printf(&out, "; %zu more pods have room too", count - NAMES_MAX);
    add_delay(rehearsal, &out);
    return keep(&out, rehearsal->arena);
}

static const char *why_in_no_line(const struct pod *pod, struct arena *arena)
{
    if (pod->gated)
        return "it is held by spec.schedulingGates";
    return arena_printf(arena, "it is for scheduler %s, which is not allot", pod->scheduler_name);
}

enum wait_reason standing_describe(struct rehearsal *rehearsal, struct answer *answer)
{
    struct sched *sched = rehearsal->sched;
    const struct pod *pod = rehearsal_pod(rehearsal, rehearsal->lead);
    const struct waiter *waiter = map_get(&sched->backlog.waiters, pod->object.key);
    answer->is_judged = true;
    answer->ns = pod->object.ns;
    answer->pod = pod->object.name;
    answer->outlook = pod->node ? OUTLOOK_FITS : OUTLOOK_WAITS;
    describe_facts(rehearsal, pod, answer);
    if (pod->node || !waiter || !waiter->line) {
        answer->message =
            pod->node ? describe_seats(rehearsal) : why_in_no_line(pod, rehearsal->arena);
        return WAIT_UNSUPPORTED;
    }
    struct explanation explanation = reports_explain(&sched->reports, waiter->line);
    answer->reason = wait_reason_name(explanation.reason);
    answer->message = keep(&explanation.message, rehearsal->arena);
    describe_place(&sched->backlog, waiter, rehearsal->arena, answer);
    return explanation.reason;
}

#include "sched/reports.h"

#include "base/number.h"
#include "model/trouble.h"
#include "sched/explain.h"

/* An explanation judges every node, so a line gets one a second, or fewer if lines are many. */
#define EXPLAIN_PAUSE_MS SECOND_MS
#define EXPLAIN_PAUSE_PER_LINE_MS 10

/* Lines that sleep are explained again at this pace, which takes about 1% of a processor. */
#define NODES_JUDGED_PER_MS 25
/* Or faster, lest one tenant's many lines leave everyone's reasons stale for hours. */
#define SLEEPERS_PAUSE_MOST_MS (5 * MINUTE_MS)

/* Rewording costs two writes a pod. This holds all waiting pods to 100 rewordings a second. */
#define REWORD_PAUSE_PER_WAITER_MS 10
#define FIGURES_PAUSE_MS (30 * SECOND_MS)

static void explain_by(struct backlog *backlog, struct line *line, int64_t at_ms)
{
    if (line->to_explain.place && line->explain_at_ms <= at_ms)
        return;
    line->explain_at_ms = at_ms;
    heap_put(&backlog->to_explain, &line->to_explain);
}

static int64_t explain_pause_ms(const struct backlog *backlog)
{
    return max64(EXPLAIN_PAUSE_MS, (int64_t)backlog->lines.count * EXPLAIN_PAUSE_PER_LINE_MS);
}

void reports_line_blocked(struct backlog *backlog, struct line *line)
{
    explain_by(backlog, line,
               line->explained ? line->explained_ms + explain_pause_ms(backlog)
                               : line->quiet_until_ms);
}

int64_t reports_sleepers_pause_ms(const struct reports *reports)
{
    size_t judgements = reports->backlog->lines.count * reports->ledger->nodes.count;
    return max64(explain_pause_ms(reports->backlog),
                 min64((int64_t)judgements / NODES_JUDGED_PER_MS, SLEEPERS_PAUSE_MOST_MS));
}

void reports_hear_news(struct reports *reports)
{
    struct backlog *backlog = reports->backlog;
    int64_t pause_ms = reports_sleepers_pause_ms(reports);
    while (backlog->asleep_explained.count) {
        struct line *line = CONTAINER_OF(backlog->asleep_explained.first, struct line, blocked);
        list_append(&backlog->asleep, &line->blocked);
        explain_by(backlog, line, line->explained_ms + pause_ms);
    }
}

static bool shows(const struct pod *pod, enum wait_reason reason, const char *message)
{
    return text_equal(pod->shown_message, message) &&
           text_equal(pod->shown_reason, wait_reason_name(reason)) &&
           text_equal(pod->nominated_node, pod->tentative ? pod->node->name : NULL);
}

static bool shows_its_reason(const struct waiter *waiter)
{
    const struct explanation *explanation = &waiter->line->explanation;
    return waiter->hold || shows(waiter->pod, explanation->reason, buf_text(&explanation->message));
}

void reports_tell(struct waiter *waiter, enum wait_reason reason, const char *message,
                  struct intent *intent)
{
    uint64_t hash = text_hash(0, message);
    bool repeated = hash == waiter->sent_message;
    if (shows(waiter->pod, reason, message) || (repeated && waiter->sent_to_this_version))
        return;
    waiter->sent_message = hash;
    waiter->sent_to_this_version = true;
    *intent = (struct intent){INTENT_REPORT_WAIT, waiter->pod, .reason = reason, .message = message,
                              .repeated = repeated};
}

/* When the line may change over to the `fresh` explanation. */
static int64_t reword_time(const struct backlog *backlog, const struct line *line,
                           const struct explanation *fresh)
{
    if (!line->explained)
        return INT64_MIN;
    int64_t pause_ms = (int64_t)backlog->waiters.count * REWORD_PAUSE_PER_WAITER_MS;
    if (fresh->gist == line->explanation.gist)
        pause_ms = max64(pause_ms, FIGURES_PAUSE_MS);
    return line->reworded_ms + pause_ms;
}

struct explanation reports_explain(const struct reports *reports, const struct line *line)
{
    return line->verdict.message.length
               ? explanation_copy(&line->verdict)
               : explain(reports->ledger, reports->tables, line_first(line)->pod, NULL);
}

static void update_explanation(struct reports *reports, struct line *line, int64_t now_ms)
{
    struct backlog *backlog = reports->backlog;
    struct explanation fresh = reports_explain(reports, line);
    int64_t reword_ms = reword_time(backlog, line, &fresh);
    if (text_equal(buf_text(&fresh.message), buf_text(&line->explanation.message))) {
        buf_free(&fresh.message);
    } else if (reword_ms > now_ms) {
        buf_free(&fresh.message);
        explain_by(backlog, line, reword_ms);
    } else {
        buf_free(&line->explanation.message);
        line->explanation = fresh;
        line->reworded_ms = now_ms;
    }
    line->explained = true;
    line->explained_ms = now_ms;
    line->explained_as_of = reports->ledger->clock;
}

static void explain_first_line(struct reports *reports, int64_t now_ms)
{
    struct backlog *backlog = reports->backlog;
    struct line *line = CONTAINER_OF(heap_first(&backlog->to_explain), struct line, to_explain);
    heap_remove(&backlog->to_explain, &line->to_explain);
    if (!line->blocked.list)
        return; /* It is about to be tried, and comes back here if that fails. */
    update_explanation(reports, line, now_ms);
    if (line->in_bay.list)
        list_append(&backlog->asleep_explained, &line->blocked);
    if (line->is_team) /* Its group says the same. */
        gangs_mark_changed(&reports->ledger->gangs, line_first(line)->pod->gang);
    for (size_t i = 0; i < line->waiters.links.count; i++) {
        struct waiter *waiter = line_waiter(line, i);
        if (waiter->to_report.list != &reports->to_send && !shows_its_reason(waiter))
            list_append(&reports->to_send, &waiter->to_report);
    }
}

/* A newcomer must not be told what was true before the cluster last changed. */
static void check_newcomer(struct reports *reports, struct waiter *waiter)
{
    struct line *line = waiter->line;
    if (!line->blocked.list || shows_its_reason(waiter))
        return;
    if (line->explained && line->explained_as_of == reports->ledger->clock)
        list_append(&reports->to_send, &waiter->to_report);
    else
        reports_line_blocked(reports->backlog, line);
}

static void report_wait(struct waiter *waiter, struct intent *intent)
{
    const struct explanation *explanation = &waiter->line->explanation;
    if (!waiter->hold)
        reports_tell(waiter, explanation->reason, buf_text(&explanation->message), intent);
}

static void report_node(struct reports *reports, const struct node *node, struct intent *intent)
{
    while (reports->told_by_slot.count <= node->slot)
        VEC_PUSH(&reports->told_by_slot, 0);
    buf_truncate(&reports->trouble, 0);
    trouble_describe(node, &reports->trouble);
    const char *message = buf_text(&reports->trouble);
    uint64_t hash = *message ? text_hash(text_hash(0, node->name), message) : 0;
    if (node->spec && hash != reports->told_by_slot.items[node->slot])
        *intent = (struct intent){INTENT_REPORT_NODE, .node = node, .message = message};
    reports->told_by_slot.items[node->slot] = hash;
}

static bool next_changed_slot(struct reports *reports, size_t *slot)
{
    const struct ledger *ledger = reports->ledger;
    if (!reports->changed_slots.count) {
        const struct node *node = NULL;
        while ((node = ledger_next_changed(ledger, node, reports->nodes_as_of)))
            VEC_PUSH(&reports->changed_slots, node->slot);
        reports->nodes_as_of = ledger->clock;
    }
    if (!reports->changed_slots.count)
        return false;
    *slot = reports->changed_slots.items[--reports->changed_slots.count];
    return true;
}

static struct waiter *pop_waiter(struct list *list)
{
    return CONTAINER_OF(list_pop(list), struct waiter, to_report);
}

bool reports_step(struct reports *reports, int64_t now_ms, struct intent *intent)
{
    struct backlog *backlog = reports->backlog;
    size_t slot;
    *intent = (struct intent){0};
    if (backlog->entered.count)
        check_newcomer(reports, pop_waiter(&backlog->entered));
    else if (next_changed_slot(reports, &slot))
        report_node(reports, reports->ledger->nodes.items[slot], intent);
    else if (reports->to_send.count)
        report_wait(pop_waiter(&reports->to_send), intent);
    else if (reports_deadline(backlog) <= now_ms)
        explain_first_line(reports, now_ms);
    else
        return false;
    return true;
}

int64_t reports_deadline(const struct backlog *backlog)
{
    struct heap_link *first = heap_first(&backlog->to_explain);
    return first ? CONTAINER_OF(first, struct line, to_explain)->explain_at_ms : NEVER;
}

void reports_free(struct reports *reports)
{
    VEC_FREE(&reports->changed_slots);
    VEC_FREE(&reports->told_by_slot);
    buf_free(&reports->trouble);
}

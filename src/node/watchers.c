#include "node/watchers.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"

#define ROUND_LEAST_MS 50
#define ROUND_MOST_MS SECOND_MS
#define ROUNDS_PER_VERDICT 4 /* At least this many checks fit in a timeout and in a recovery. */
#define RETRY_LEAST_MS 250
#define RESTART_MOST_MS (5 * SECOND_MS)
#define RENEWAL_MOST_MS (15 * SECOND_MS)
#define STEADY_MS MINUTE_MS
#define DYING_MAX_TO_RENEW 2 /* The rest of the allowance is for orders and restarts. */
#define REPORTS_PER_TURN_MAX 256
#define NO_ANSWER "the driver does not answer"

static int64_t timeout_ms(const struct watchers *watchers)
{
    return watchers->helpers->options.call_timeout_ms;
}

static int64_t round_ms(const struct watchers *watchers)
{
    int64_t verdict_ms = min64(timeout_ms(watchers), watchers->files->rules.recovery_ms);
    return max64(ROUND_LEAST_MS, min64(verdict_ms / ROUNDS_PER_VERDICT, ROUND_MOST_MS));
}

/* Who has not been heard of since then has missed a timeout. */
static int64_t overdue_ms(const struct watchers *watchers, int64_t now_ms)
{
    return now_ms - round_ms(watchers) - timeout_ms(watchers);
}

static void dismiss(struct watchers *watchers, struct watcher *watcher, int64_t now_ms)
{
    if (watcher == &watchers->present && now_ms - watcher->started_ms >= STEADY_MS)
        watchers->failures = 0;
    helper_stop(watchers->helpers, &watcher->helper);
    *watcher = (struct watcher){0};
    watchers->ended_ms = now_ms;
}

/* A successor's failure is no reason to doubt cards that still answer, unless the
 * driver is gone. */
static void take_failure(struct watchers *watchers, struct watcher *watcher, const char *why,
                         bool no_driver, int64_t now_ms)
{
    bool is_alone = watcher == &watchers->present || !watchers->present.helper.pid;
    if (is_alone || no_driver) {
        mem_replace(&watchers->trouble, why);
        card_files_lose_unseen(watchers->files, UINT64_MAX, why);
        helper_stop(watchers->helpers, &watchers->present.helper);
        watchers->failures += watchers->failures < INT16_MAX;
    }
    dismiss(watchers, watcher, now_ms);
}

static int64_t index_of(const struct value *check)
{
    int64_t index = field_number(check, "index");
    CHECK(index >= 0 && index < NODE_CARDS_MAX);
    return index;
}

static void note_drain(struct watcher *watcher, const struct value *check)
{
    watcher->drained_ms[index_of(check)] = field_number(check, "drained_ms");
}

static void take_check(struct watchers *watchers, struct watcher *watcher,
                       const struct value *report)
{
    note_drain(watcher, report);
    int64_t index = index_of(report);
    uint64_t bit = UINT64_C(1) << index;
    watcher->checked |= bit;
    if (value_get(report, "uuid") || (watchers->unreadable & bit))
        return;
    watchers->unreadable |= bit;
    log_warn("cannot read the card at index %" PRId64 ": %s", index,
             text_or(value_get_text(report, "error"), "unknown error"));
}

static void take(struct watchers *watchers, struct watcher *watcher, const struct value *report,
                 int64_t now_ms)
{
    card_files_take(watchers->files, report, watcher->serial, now_ms);
    switch (field_number(report, "kind")) {
    case REPORT_FAILURE:
        take_failure(watchers, watcher, text_or(value_get_text(report, "text"), NO_ANSWER),
                     field_is_true(report, "no_driver"), now_ms);
        break;
    case REPORT_DRIVER:
        watcher->has_driver = true;
        watcher->driver_found_ms = watcher->heard_ms = now_ms;
        watcher->card_count = field_number(report, "count");
        break;
    case REPORT_PULSE:
        watcher->heard_ms = now_ms;
        watcher->is_outdated = field_is_true(report, "outdated");
        break;
    case REPORT_CHECK:
        take_check(watchers, watcher, report);
        break;
    case REPORT_LINKS_DONE:
        watcher->has_links = true;
        watcher->has_all_links = field_is_true(report, "whole");
        break;
    default:
        break;
    }
}

/* A crash closes nothing at once: the cards have a timeout in which to be heard of again. */
static void hear(struct watchers *watchers, struct watcher *watcher, int64_t now_ms)
{
    const struct value *report;
    for (int i = 0;
         i < REPORTS_PER_TURN_MAX && (report = helper_receive(watchers->helpers, &watcher->helper));
         i++)
        take(watchers, watcher, report, now_ms);
    if (!watcher->helper.has_ended)
        return;
    log_warn("the process that calls NVML has ended unexpectedly");
    if (watcher == &watchers->successor && !watchers->present.helper.pid)
        mem_replace(&watchers->trouble, "the process that calls NVML ends as it starts");
    dismiss(watchers, watcher, now_ms);
    watchers->failures += watchers->failures < INT16_MAX;
}

/* Only its events count: it would call a card lost that has come back. */
static void hear_predecessor(struct watchers *watchers, int64_t now_ms)
{
    struct watcher *predecessor = &watchers->predecessor;
    for (int i = 0; i < REPORTS_PER_TURN_MAX; i++) {
        const struct value *report = helper_receive(watchers->helpers, &predecessor->helper);
        if (!report)
            return;
        int64_t kind = field_number(report, "kind");
        if (kind == REPORT_CHECK)
            note_drain(predecessor, report);
        else if (kind == REPORT_XID || kind == REPORT_DOUBLE_BIT)
            card_files_take(watchers->files, report, predecessor->serial, now_ms);
    }
}

/* A card whose calls hang, or whose events never let up, is given up after a timeout. */
static bool predecessor_owes_events(const struct watchers *watchers, int64_t now_ms)
{
    const struct watcher *predecessor = &watchers->predecessor;
    for (int64_t i = 0; i < predecessor->card_count; i++) {
        int64_t drained_ms = predecessor->drained_ms[i];
        if (drained_ms <= predecessor->replaced_ms &&
            max64(drained_ms, watchers->awake_since_ms) >= overdue_ms(watchers, now_ms))
            return true;
    }
    return false;
}

static void see_predecessor_off(struct watchers *watchers, int64_t now_ms)
{
    hear_predecessor(watchers, now_ms);
    if (watchers->predecessor.helper.has_ended || !predecessor_owes_events(watchers, now_ms))
        helper_stop(watchers->helpers, &watchers->predecessor.helper);
}

static void promote(struct watchers *watchers, int64_t now_ms)
{
    if (watchers->present.helper.pid) {
        CHECK(!watchers->predecessor.helper.pid);
        watchers->predecessor = watchers->present;
        watchers->predecessor.replaced_ms = loop_now_ms(); /* Later than any report so far. */
    }
    watchers->present = watchers->successor;
    watchers->successor = (struct watcher){0};
    watchers->ended_ms = now_ms;
    watchers->has_seen_all = true;
}

static void judge_successor(struct watchers *watchers, int64_t now_ms)
{
    struct watcher *successor = &watchers->successor;
    bool is_alone = !watchers->present.helper.pid;
    if (!successor->has_driver) {
        int64_t waited_ms = now_ms - successor->started_ms;
        if (is_alone && waited_ms > timeout_ms(watchers))
            mem_replace(&watchers->trouble, NO_ANSWER);
        if (waited_ms / SLOW_CALL_FACTOR > timeout_ms(watchers))
            dismiss(watchers, successor, now_ms);
        return;
    }
    bool has_checked_all = __builtin_popcountll(successor->checked) == successor->card_count;
    if (!(has_checked_all && successor->has_links) &&
        now_ms - successor->driver_found_ms <= timeout_ms(watchers))
        return;
    if (has_checked_all)
        card_files_lose_unseen(watchers->files, successor->serial, "the driver cannot find it");
    if (is_alone || card_files_covered_by(watchers->files, successor->serial))
        promote(watchers, now_ms);
    else
        dismiss(watchers, successor, now_ms);
}

/* Time in which this process did not run, as when its container was frozen, is no one's silence. */
static void judge_silence(struct watchers *watchers, int64_t now_ms)
{
    int64_t since_ms = overdue_ms(watchers, now_ms);
    if (watchers->tended_ms < now_ms - round_ms(watchers) - timeout_ms(watchers) / 2)
        watchers->awake_since_ms = now_ms;
    watchers->tended_ms = now_ms;
    if (watchers->present.helper.pid && watchers->present.heard_ms >= since_ms)
        mem_replace(&watchers->trouble, NULL);
    if (watchers->awake_since_ms >= since_ms)
        return;
    card_files_note_silence(watchers->files, since_ms);
    if (watchers->present.helper.pid && watchers->present.heard_ms < since_ms)
        mem_replace(&watchers->trouble, NO_ANSWER);
}

static int64_t next_start_ms(const struct watchers *watchers)
{
    const struct watcher *present = &watchers->present;
    if (watchers->successor.helper.pid)
        return NEVER;
    if (!present->helper.pid)
        return watchers->serials
                   ? watchers->ended_ms +
                         doubling_delay(RETRY_LEAST_MS, RESTART_MOST_MS, watchers->failures)
                   : 0;
    bool is_amiss = watchers->trouble || present->is_outdated || !present->has_all_links ||
                    !card_files_all_reachable(watchers->files);
    if (!is_amiss || watchers->predecessor.helper.pid ||
        watchers->helpers->dying.count >= DYING_MAX_TO_RENEW)
        return NEVER;
    int64_t pause_ms = watchers->files->rules.recovery_ms / ROUNDS_PER_VERDICT;
    return watchers->ended_ms + max64(RETRY_LEAST_MS, min64(pause_ms, RENEWAL_MOST_MS));
}

static void start_successor(struct watchers *watchers, int64_t now_ms)
{
    struct watcher *successor = &watchers->successor;
    *successor = (struct watcher){.serial = ++watchers->serials, .started_ms = now_ms};
    json_t *details = json_pack("{s:I, s:I}", "round_ms", (json_int_t)round_ms(watchers),
                                "patience_ms", (json_int_t)(timeout_ms(watchers) / 2));
    struct err err;
    if (!helper_start(watchers->helpers, &successor->helper, JOB_WATCH, details, &err))
        take_failure(watchers, successor, err.text, false, now_ms);
}

int64_t watchers_tend(struct watchers *watchers, int64_t now_ms)
{
    hear(watchers, &watchers->present, now_ms);
    hear(watchers, &watchers->successor, now_ms);
    if (watchers->successor.helper.pid)
        judge_successor(watchers, now_ms);
    judge_silence(watchers, now_ms);
    if (watchers->predecessor.helper.pid)
        see_predecessor_off(watchers, now_ms);
    if (now_ms >= next_start_ms(watchers))
        start_successor(watchers, now_ms);
    return min64(now_ms + round_ms(watchers), next_start_ms(watchers));
}

void watchers_free(struct watchers *watchers)
{
    helper_stop(watchers->helpers, &watchers->predecessor.helper);
    helper_stop(watchers->helpers, &watchers->present.helper);
    helper_stop(watchers->helpers, &watchers->successor.helper);
    free(watchers->trouble);
}

#include "sched/sched.h"

#include "base/number.h"
#include "sched/decide.h"
#include "sched/guests.h"
#include "sched/holds.h"

#define FUTILE_TRIALS_MAX 64
#define SPARED_MS MINUTE_MS

void sched_init(struct sched *sched, struct sched_options options)
{
    *sched = (struct sched){options,
                            .reports = {&sched->ledger, &sched->backlog, .tables = &sched->tables}};
    backlog_init(&sched->backlog);
}

void sched_free(struct sched *sched)
{
    MAP_FOR_EACH (entry, &sched->backlog.waiters)
        hold_forget(sched, entry->value);
    backlog_free(&sched->backlog);
    evictions_free(&sched->evictions);
    offers_expire(&sched->offers, &sched->ledger, NEVER);
    refusals_clear(&sched->refusals);
    reports_free(&sched->reports);
    tables_free(&sched->tables);
    ledger_free(&sched->ledger);
    arena_free(&sched->intent_arena);
}

bool sched_claims(const struct sched *sched, const struct pod *pod)
{
    struct strings names = sched->options.scheduler_names;
    return !sched->options.guests_only &&
           (!names.count || strings_contain(names, pod->scheduler_name));
}

static void stop_waiting(struct sched *sched, const char *uid)
{
    struct waiter *waiter = map_get(&sched->backlog.waiters, uid);
    if (waiter)
        hold_forget(sched, waiter);
    backlog_remove(&sched->backlog, uid);
}

/* A hold passes to the new version at once, before any other pod could take its room. */
static void keep_waiting(struct sched *sched, struct pod *pod, int64_t now_ms)
{
    struct waiter *waiter = map_get(&sched->backlog.waiters, pod->object.key);
    if (waiter && waiter->hold) {
        waiter->pod = pod;
        hold_carry_over(sched, waiter);
    }
    backlog_put(&sched->backlog, pod, now_ms);
}

static void put_pod(struct sched *sched, struct pod *pod, int64_t now_ms)
{
    bool waits = pod_awaits_node(pod);
    bool is_ours = waits && sched_claims(sched, pod);
    if (!is_ours)
        stop_waiting(sched, pod->object.key);
    if (!waits)
        guest_forget(sched, pod->object.key);
    if (pod->terminating || pod->finished)
        evictions_remove(&sched->evictions, pod->object.key);
    backlog_learn_rules(&sched->backlog, pod->shape, now_ms);
    if (!ledger_put(&sched->ledger, &pod->object) || !waits)
        return;
    evictions_remove(&sched->evictions, pod->object.key); /* It was a victim while reserved. */
    if (is_ours)
        keep_waiting(sched, pod, now_ms);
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
    if (kind == KIND_POD) {
        stop_waiting(sched, key);
        guest_forget(sched, key);
        evictions_remove(&sched->evictions, key);
    }
    ledger_remove(&sched->ledger, kind, key);
    sched->has_news |= sched->ledger.clock != before;
}

void sched_begin_list(struct sched *sched, enum kind kind)
{
    ledger_begin_list(&sched->ledger, kind);
    if (kind == KIND_POD)
        offers_join_list(&sched->offers, &sched->ledger);
}

void sched_end_list(struct sched *sched, enum kind kind)
{
    struct arena arena = {0};
    struct strings gone = ledger_unlisted(&sched->ledger, kind, &arena);
    for (size_t i = 0; i < gone.count; i++)
        sched_remove(sched, kind, gone.items[i]);
    arena_free(&arena);
}

void sched_recheck(struct sched *sched)
{
    sched->has_news = true;
}

/*
 * Once for a whole batch of events, however many there were. Blocked lines go before newer pods, so
 * if very many keep failing while the cluster keeps changing, news waits for the rest to have a
 * turn.
 */
static void act_on_news(struct sched *sched)
{
    if (!heap_first(&sched->backlog.ready))
        sched->futile_trials = 0;
    if (!sched->has_news || sched->futile_trials > FUTILE_TRIALS_MAX)
        return;
    backlog_unblock_all(&sched->backlog);
    sched->has_news = false;
}

bool sched_place_step(struct sched *sched, int64_t now_ms, struct intent *intent)
{
    *intent = (struct intent){0};
    arena_free(&sched->intent_arena);
    sched->has_news |= offers_deadline(&sched->offers) <= now_ms;
    offers_expire(&sched->offers, &sched->ledger, now_ms);
    sched->has_news |= evictions_end_reprieves(&sched->evictions, now_ms);
    act_on_news(sched);
    struct waiter *waiter = backlog_first(&sched->backlog, now_ms);
    struct link *nominated = list_pop(&sched->backlog.nominated);
    if (nominated) /* Room that a predecessor held comes before any new placement. */
        decide_nomination(sched, CONTAINER_OF(nominated, struct waiter, to_check), now_ms);
    else if (waiter)
        decide(sched, waiter, now_ms, intent);
    return nominated || waiter;
}

bool sched_report_step(struct sched *sched, int64_t now_ms, struct intent *intent)
{
    /* A blocked line may fit by now, and must be tried before anyone says that it does not. */
    act_on_news(sched);
    return reports_step(&sched->reports, now_ms, intent) ||
           refusals_step(&sched->refusals, &sched->ledger, now_ms, intent);
}

int64_t sched_place_deadline(const struct sched *sched)
{
    if (heap_first(&sched->backlog.ready) || sched->has_news)
        return INT64_MIN;
    return min64(min64(backlog_deadline(&sched->backlog), offers_deadline(&sched->offers)),
                 evictions_deadline(&sched->evictions));
}

int64_t sched_report_deadline(const struct sched *sched)
{
    return min64(reports_deadline(&sched->backlog), refusals_deadline(&sched->refusals));
}

void sched_set_stalled(struct sched *sched, struct node *node, bool stalled)
{
    sched->has_news |= node->stalled != stalled;
    ledger_set_stalled(&sched->ledger, node, stalled);
}

void sched_withdraw(struct sched *sched, struct pod *pod, int64_t now_ms)
{
    ledger_cancel(&sched->ledger, pod);
    evictions_remove(&sched->evictions, pod->object.key);
    if (sched_claims(sched, pod))
        backlog_put(&sched->backlog, pod, now_ms);
    sched->has_news = true;
}

bool sched_refit(struct sched *sched, struct pod *pod, int64_t now_ms)
{
    struct node *node = pod->node;
    bool exists = node->spec != NULL;
    struct trial trial;
    struct miss miss;
    ledger_cancel(&sched->ledger, pod);
    bool admitted = sched_claims(sched, pod)
                        ? trial_begin(&trial, &sched->ledger, &sched->tables, pod, NULL)
                        : trial_begin_devices(&trial, &sched->ledger, pod, NULL);
    bool fits = exists && admitted && trial_fits(&trial, node, &miss);
    if (fits)
        ledger_reserve(&sched->ledger, pod, node, trial_grants(&trial));
    else
        sched_withdraw(sched, pod, now_ms);
    trial_end(&trial);
    sched->has_news = true;
    return fits;
}

void sched_bind_failed(struct sched *sched, const char *uid, bool conflict, int64_t now_ms)
{
    struct waiter *waiter = map_get(&sched->backlog.waiters, uid);
    if (!waiter)
        return;
    CHECK(!waiter->line);
    waiter->sent_message = 0; /* Its status is about to say something else. */
    waiter_failed(waiter, conflict, now_ms);
}

bool sched_keeps_evicting(struct sched *sched, const char *victim)
{
    const struct eviction *eviction = evictions_find(&sched->evictions, victim);
    if (!eviction)
        return false;
    const struct waiter *beneficiary = map_get(&sched->backlog.waiters, eviction->beneficiary);
    if (beneficiary && beneficiary->hold && beneficiary->hold->cost.waits &&
        beneficiary->pod->node == ledger_pod(&sched->ledger, victim)->node)
        return true;
    evictions_remove(&sched->evictions, victim);
    sched->has_news = true;
    return false;
}

void sched_spare(struct sched *sched, const char *victim, int64_t now_ms)
{
    evictions_reprieve(&sched->evictions, victim, now_ms + SPARED_MS);
    sched->has_news = true;
}

void sched_abandon(struct sched *sched, int64_t now_ms)
{
    struct arena arena = {0};
    size_t count;
    struct waiter **waiters = backlog_by_arrival(&sched->backlog, &arena, &count);
    for (size_t i = 0; i < count; i++) {
        ledger_cancel(&sched->ledger, waiters[i]->pod);
        hold_forget(sched, waiters[i]);
        waiters[i]->sent_message = 0;
        waiters[i]->nomination_checked = false;
        backlog_put(&sched->backlog, waiters[i]->pod, now_ms);
    }
    arena_free(&arena);
    struct list *guests = &sched->ledger.reserved;
    while (guests->count)
        ledger_cancel(&sched->ledger, CONTAINER_OF(guests->first, struct pod, among_unbound));
    offers_expire(&sched->offers, &sched->ledger, NEVER);
    refusals_clear(&sched->refusals);
    evictions_free(&sched->evictions);
    forget_promises(&sched->ledger);
    sched->has_news = true;
}

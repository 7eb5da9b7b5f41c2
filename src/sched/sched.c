#include "sched/sched.h"

#include "base/number.h"
#include "sched/decide.h"
#include "sched/gangs.h"
#include "sched/guests.h"
#include "sched/holds.h"
#include "sched/promises.h"
#include "sched/repairs.h"

#define FUTILE_TRIALS_MAX 64
#define SPARED_MS MINUTE_MS

void sched_init(struct sched *sched, struct sched_options options)
{
    *sched = (struct sched){options,
                            .reports = {&sched->ledger, &sched->backlog, .tables = &sched->tables}};
    backlog_init(&sched->backlog);
    sched->ledger.gangs.queues.default_name = options.default_queue;
}

void sched_free(struct sched *sched)
{
    MAP_FOR_EACH (entry, &sched->backlog.waiters)
        hold_forget(sched, entry->value);
    backlog_free(&sched->backlog);
    sleepers_free(&sched->sleepers);
    evictions_free(&sched->evictions);
    offers_expire(&sched->offers, &sched->ledger, NEVER);
    refusals_clear(&sched->refusals);
    reports_free(&sched->reports);
    tables_free(&sched->tables);
    domains_free(&sched->domains);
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

/* `successor` is the pod's new version, or NULL if it has gone. */
static void mind_loss(struct sched *sched, const char *uid, const struct pod *successor,
                      int64_t now_ms)
{
    const struct pod *pod = ledger_pod(&sched->ledger, uid);
    /* Whoever comes or goes may change who is first. */
    sched->has_news |= sched->pass.order_matters &&
                       (!pod || !successor || !pod_awaits_node(successor) != !pod_awaits_node(pod));
    if (!pod || !pod->node || pod->tentative || !in_real_gang(pod))
        return;
    bool is_unbound_again = successor && !successor->node_name &&
                            !text_equal(successor->object.version, pod->object.version);
    if (!successor || is_unbound_again || (successor->finished && !successor->succeeded))
        repairs_keep_room(sched, pod, now_ms);
}

static void put_pod(struct sched *sched, struct pod *pod, int64_t now_ms)
{
    bool waits = pod_awaits_node(pod);
    pod->ours = sched_claims(sched, pod);
    bool is_ours = waits && pod->ours;
    mind_loss(sched, pod->object.key, pod, now_ms);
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

static void hear_of_change(struct sched *sched, uint64_t clock_before)
{
    sched->has_news |= sched->ledger.clock != clock_before;
    sched->pass.echoes = 0;
}

void sched_put(struct sched *sched, struct object *object, int64_t now_ms)
{
    uint64_t before = sched->ledger.clock;
    if (object->kind == KIND_POD)
        put_pod(sched, as_pod(object), now_ms);
    else
        ledger_put(&sched->ledger, object);
    hear_of_change(sched, before);
}

void sched_remove(struct sched *sched, enum kind kind, const char *key, int64_t now_ms)
{
    uint64_t before = sched->ledger.clock;
    if (kind == KIND_POD) {
        mind_loss(sched, key, NULL, now_ms);
        stop_waiting(sched, key);
        guest_forget(sched, key);
        evictions_remove(&sched->evictions, key);
    }
    ledger_remove(&sched->ledger, kind, key);
    hear_of_change(sched, before);
}

void sched_begin_list(struct sched *sched, enum kind kind)
{
    ledger_begin_list(&sched->ledger, kind);
    if (kind == KIND_POD)
        offers_join_list(&sched->offers, &sched->ledger);
}

void sched_end_list(struct sched *sched, enum kind kind, int64_t now_ms)
{
    struct arena arena = {0};
    struct strings gone = ledger_unlisted(&sched->ledger, kind, &arena);
    for (size_t i = 0; i < gone.count; i++)
        sched_remove(sched, kind, gone.items[i], now_ms);
    arena_free(&arena);
}

void sched_recheck(struct sched *sched)
{
    sched->pass.echoes = 0;
    sched->has_news = true;
}

void sched_set_sharing(struct sched *sched, struct sharing_rules rules)
{
    sched->options.sharing = rules;
    MAP_FOR_EACH (entry, &sched->backlog.lines)
        ((struct line *)entry->value)->no_node_as_of = 0;
    sleepers_rouse_all(&sched->sleepers);
    statuses_start_over(sched);
    sched->has_news = true;
}

void sched_keep_up(struct sched *sched, int64_t now_ms)
{
    repairs_expire_stand_ins(sched, now_ms);
    gangs_sync(sched, now_ms);
}

static void tell_sleepers(struct sched *sched, int64_t now_ms)
{
    struct sleepers *sleepers = &sched->sleepers;
    sleepers_rouse(sleepers, &sched->ledger);
    reports_hear_news(&sched->reports);
    if (!sched->pass.is_hasty &&
        now_ms - sleepers->teams_roused_ms >= reports_sleepers_pause_ms(&sched->reports))
        sleepers_rouse_teams(sleepers, now_ms);
    sched->pass.owes_thorough |= sleepers_have_teams(sleepers);
}

/*
 * Once for a whole batch of events, however many there were. Blocked lines go before newer pods, so
 * if very many keep failing while the cluster keeps changing, news waits for the rest to have a
 * turn.
 */
static void act_on_news(struct sched *sched, int64_t now_ms)
{
    sched_keep_up(sched, now_ms);
    sched->has_news |= pass_deadline(&sched->pass) <= now_ms;
    if (!backlog_has_ready(&sched->backlog)) {
        sched->pass.futile_trials = 0;
        sched->pass.echoes = sched->has_news ? sched->pass.echoes : 0;
    }
    if (!sched->has_news || sched->pass.futile_trials > FUTILE_TRIALS_MAX)
        return;
    if (!pass_defers_news(&sched->pass, now_ms)) {
        pass_begin(&sched->pass, &sched->ledger, sched->backlog.lines.count, now_ms);
        backlog_unblock_all(&sched->backlog);
        tell_sleepers(sched, now_ms);
        gangs_sync(sched, now_ms);
    }
    sched->has_news = false;
}

static void begin_step(struct sched *sched, struct intent *intent)
{
    *intent = (struct intent){0};
    arena_free(&sched->intent_arena);
}

bool sched_place_step(struct sched *sched, int64_t now_ms, struct intent *intent)
{
    begin_step(sched, intent);
    sched->has_news |= offers_deadline(&sched->offers) <= now_ms;
    offers_expire(&sched->offers, &sched->ledger, now_ms);
    sched->has_news |= evictions_end_reprieves(&sched->evictions, now_ms);
    sched->has_news |= sched->pass.order_matters && backlog_deadline(&sched->backlog) <= now_ms;
    backlog_wake(&sched->backlog, now_ms);
    act_on_news(sched, now_ms);
    struct line *line = backlog_first(&sched->backlog, &sched->ledger.gangs);
    /* Repairs are urgent, so each has had its try before its gang is given up. */
    if ((!line || !line->aisle->is_urgent) && repairs_release(sched, now_ms, intent))
        return true;
    if (line)
        decide(sched, line, now_ms, intent);
    return line != NULL;
}

bool sched_report_step(struct sched *sched, int64_t now_ms, struct intent *intent)
{
    begin_step(sched, intent);
    /* A blocked line may fit by now, and must be tried before anyone says that it does not. */
    act_on_news(sched, now_ms);
    return reports_step(&sched->reports, now_ms, intent) || statuses_step(sched, now_ms, intent) ||
           refusals_step(&sched->refusals, &sched->ledger, now_ms, intent);
}

int64_t sched_place_deadline(const struct sched *sched)
{
    if (backlog_has_ready(&sched->backlog) || sched->has_news)
        return INT64_MIN;
    const int64_t deadlines[] = {backlog_deadline(&sched->backlog), offers_deadline(&sched->offers),
                                 evictions_deadline(&sched->evictions), pass_deadline(&sched->pass),
                                 repairs_deadline(sched)};
    int64_t earliest = NEVER;
    for (size_t i = 0; i < COUNT_OF(deadlines); i++)
        earliest = min64(earliest, deadlines[i]);
    return earliest;
}

int64_t sched_report_deadline(const struct sched *sched)
{
    return min64(min64(reports_deadline(&sched->backlog), refusals_deadline(&sched->refusals)),
                 statuses_deadline(sched));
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
                        : trial_begin_devices(&trial, &sched->ledger, &sched->tables, pod, NULL);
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

static bool waits_for_victims_on(const struct waiter *waiter, const char *node_name)
{
    const char *awaited = hold_awaited_node(waiter);
    return awaited && text_equal(awaited, node_name);
}

/* A greater pod that takes a hold's room counts on the victims that were sent for. If they were
 * spared, it might lose the room to the first again, and the two would take turns without end. */
static bool has_passed_to_greater(const struct sched *sched, const struct eviction *eviction)
{
    LIST_FOR_EACH (link, &sched->ledger.held) {
        const struct pod *pod = CONTAINER_OF(link, struct pod, among_unbound);
        if (pod->priority > eviction->priority &&
            waits_for_victims_on(map_get(&sched->backlog.waiters, pod->object.key),
                                 eviction->node_name))
            return true;
    }
    return false;
}

static bool is_awaited(const struct sched *sched, const struct eviction *eviction)
{
    const struct waiter *waiter =
        eviction->beneficiary ? map_get(&sched->backlog.waiters, eviction->beneficiary) : NULL;
    return waits_for_victims_on(waiter, eviction->node_name) ||
           (waiter && has_passed_to_greater(sched, eviction));
}

/* Once a gang has begun to go, none of it is left running below its minimum. */
static bool is_remnant(const struct pod *victim)
{
    return in_real_gang(victim) && !gang_is_whole(victim->gang, false);
}

bool sched_keeps_evicting(struct sched *sched, const char *victim)
{
    const struct eviction *eviction = evictions_find(&sched->evictions, victim);
    if (!eviction)
        return false;
    const struct pod *pod = ledger_pod(&sched->ledger, victim);
    if (is_awaited(sched, eviction) || is_remnant(pod))
        return true;
    evictions_remove(&sched->evictions, victim);
    if (pod->gang)
        gangs_mark_changed(&sched->ledger.gangs, pod->gang);
    /* Not at once, as plans that unsettle each other could send for it and spare it without end. */
    sched->pass.owes_thorough = true;
    return false;
}

void sched_spare(struct sched *sched, const char *victim, int64_t now_ms)
{
    struct gang *gang = ledger_pod(&sched->ledger, victim)->gang;
    if (gang)
        gangs_mark_changed(&sched->ledger.gangs, gang);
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
    promises_forget_all(&sched->ledger);
    pass_drop_stand_ins(&sched->pass, &sched->ledger);
    statuses_start_over(sched);
    sched->has_news = true;
}

#include "sched/gangs.h"

#include "base/number.h"
#include "model/roster.h"
#include "sched/repairs.h"
#include "sched/shares.h"

struct head_count gang_head_count(const struct sched *sched, const struct gang *gang)
{
    struct head_count count = {.succeeded = gang_succeeded_gone(gang)};
    LIST_FOR_EACH (link, &gang->members) {
        const struct pod *pod = gang_member(link);
        if (pod->stand_in)
            continue;
        bool is_placed = pod_is_placed(pod);
        count.waiting += pod_awaits_node(pod) && !is_placed;
        count.reserved += is_placed && !pod->node_name;
        count.bound += is_placed && pod->node_name;
        count.evicted += is_placed && sched->evictions.by_victim.count &&
                         evictions_find(&sched->evictions, pod->object.key);
        count.terminating += pod->node && pod->terminating;
        count.running += pod->running;
        count.succeeded += pod->succeeded;
        count.failed += pod->finished && !pod->succeeded && !pod->terminating;
        count.has_foreigner |= !pod->ours;
    }
    return count;
}

static bool counts_as_placed(const struct pod *pod, const void *by_binds)
{
    return pod_is_placed(pod) && (pod->node_name || !*(const bool *)by_binds);
}

bool gang_is_whole(const struct gang *gang, bool by_binds)
{
    struct roster roster;
    roster_init(&roster, gang, counts_as_placed, &by_binds);
    bool is_whole = !roster_shortfall(&roster);
    roster_free(&roster);
    return is_whole;
}

static bool any_awaits_restoring(const struct sched *sched, const struct gang *gang)
{
    LIST_FOR_EACH (link, &gang->members) {
        const struct pod *pod = gang_member(link);
        const struct waiter *waiter =
            pod->nominated_node ? map_get(&sched->backlog.waiters, pod->object.key) : NULL;
        if (waiter && waiter_awaits_restoring(waiter))
            return true;
    }
    return false;
}

/* While a gang is short, all its waiting pods are one team. After that each part that is short is
 * one, and the rest go alone. `usual` is what they have in common. */
static struct standing standing_of(struct roster *roster, const struct pod *pod,
                                   struct standing usual)
{
    const struct gang *gang = roster->gang;
    struct standing standing = usual;
    const struct squad *part = roster_post(roster, pod).part;
    standing.created_ms = gang->spec && !usual.is_spare
                              ? min64(gang->spec->created_ms, pod->created_ms)
                              : pod->created_ms;
    standing.keeps_near = gang->closeness.wanted || (part && part->rule->closeness.wanted);
    standing.is_team = !usual.is_spare || squad_is_short(part);
    standing.part = usual.is_spare && part ? part->name : NULL;
    standing.is_urgent &= standing.is_team;
    return standing;
}

static void file_members(struct sched *sched, struct gang *gang, bool is_repair, int64_t now_ms)
{
    const bool by_binds = false;
    struct roster roster;
    roster_init(&roster, gang, counts_as_placed, &by_binds);
    /* A group with no minimum starts, like any other, with its first pod. */
    roster.all.least = max64(1, roster.all.least);
    int64_t missing = roster_missing(&roster);
    const struct standing usual = {
        .is_spare = !roster_shortfall(&roster),
        .is_urgent = is_repair || any_awaits_restoring(sched, gang),
        .share = sched->options.sharing.oldest_first ? 0 : gang_share(&sched->ledger.gangs, gang),
    };
    LIST_FOR_EACH (link, &gang->members) {
        const struct pod *pod = gang_member(link);
        struct waiter *waiter = pod_awaits_node(pod) && !pod_is_placed(pod)
                                    ? map_get(&sched->backlog.waiters, pod->object.key)
                                    : NULL;
        if (!waiter)
            continue;
        struct standing standing = gang->is_real ? standing_of(&roster, pod, usual)
                                                 : (struct standing){.created_ms = pod->created_ms};
        backlog_set_standing(&sched->backlog, waiter, standing, gang->redefined, now_ms);
        if (waiter->line)
            sleepers_check_team(waiter->line, missing);
    }
    roster_free(&roster);
}

/* Those that have succeeded keep counting when they are deleted. A batch/v1 Job knows how many they
 * are. In any other gang, pods that come after all the rest have ended begin a new run, and only
 * what its group vouches for still counts. */
static void remember_successes(struct gang *gang, struct head_count *count)
{
    int64_t present = count->succeeded - gang_succeeded_gone(gang);
    int64_t shown_gone = gang->spec ? max64(0, gang->spec->shown.succeeded - present) : 0;
    if (gang->spec && gang->asked.kind == KIND_BATCH_JOB)
        gang->succeeded_gone = shown_gone;
    else if (count->waiting && !count->bound && !count->reserved)
        gang->succeeded_gone = 0;
    else if (!gang->has_read_successes)
        gang->succeeded_gone = max64(gang->succeeded_gone, shown_gone);
    gang->has_read_successes = gang->spec != NULL;
    count->succeeded = present + gang_succeeded_gone(gang);
}

void gangs_reread_successes(struct sched *sched)
{
    struct gangs *gangs = &sched->ledger.gangs;
    MAP_FOR_EACH (entry, &gangs->by_key) {
        struct gang *gang = entry->value;
        gang->has_read_successes = false;
        gangs_mark_changed(gangs, gang);
    }
}

/* A failed pod that nothing replaces is its controller's to judge, and no ground for a release. */
static void watch_repair(struct sched *sched, struct gang *gang, struct head_count count,
                         bool is_repair, int64_t now_ms)
{
    int64_t accounted = count.bound + count.reserved + count.failed + count.succeeded;
    bool is_missing_some = count.waiting || accounted < gang->least;
    if (is_repair && count.bound && is_missing_some)
        repairs_set_short(sched, gang, true, now_ms);
    else if (count.bound && count.reserved && !gang_is_whole(gang, true))
        repairs_set_short(sched, gang, false, now_ms);
    else
        repairs_set_mended(gang);
}

static void sync_gang(struct sched *sched, struct gang *gang, int64_t now_ms)
{
    struct head_count count = gang_head_count(sched, gang);
    remember_successes(gang, &count);
    bool is_defined = gang->spec ? !gang->spec->shrunk && !gang->spec->object.fault
                                 : !kind_is_group(gang->asked.kind);
    bool is_repair = gang->is_real && is_defined && !count.has_foreigner &&
                     count.bound + count.reserved > count.evicted && !gang_is_whole(gang, false);
    if (count.waiting)
        file_members(sched, gang, is_repair, now_ms);
    watch_repair(sched, gang, count, is_repair, now_ms);
    gang->redefined = false;
    if (gang->spec && gang->asked.kind == KIND_POD_GROUP)
        list_append(&sched->statuses.gangs, &gang->to_report);
    if (!is_repair)
        repairs_drop_stand_ins(sched, gang);
}

void gangs_sync(struct sched *sched, int64_t now_ms)
{
    struct link *link;
    while ((link = list_pop(&sched->ledger.gangs.changed)))
        sync_gang(sched, CONTAINER_OF(link, struct gang, among_changed), now_ms);
}

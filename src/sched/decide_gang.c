#include "sched/decide_gang.h"

#include <inttypes.h>

#include "base/number.h"
#include "sched/enqueue.h"
#include "sched/fair_play.h"
#include "sched/muster.h"
#include "sched/repairs.h"
#include "sched/settle.h"

/* The rest of a gang's pods usually come within this time, and then need no word of waiting. */
#define ARRIVAL_QUIET_MS SECOND_MS

/* One try at one line. */
struct turn {
    struct sched *sched;
    struct line *line;
    struct muster muster;
    struct explanation why; /* If some test other than a pod's has failed. */
    int64_t now_ms;
    struct intent *intent;
};

static bool has_rest(struct turn *turn)
{
    const struct muster *muster = &turn->muster;
    return muster->has_started ||
           enqueue_has_rest(&turn->sched->options.sharing, &turn->sched->ledger.gangs, muster->gang,
                            turn->why.message.length ? NULL : &turn->why);
}

/* Returns whether the line has been settled. */
static bool attempt(struct turn *turn, enum force force, bool may_reclaim, bool restores)
{
    struct plan plan;
    plan_begin(&plan, turn->sched, force);
    plan.may_reclaim = may_reclaim;
    plan.restores = restores;
    bool seated = muster_seat(&turn->muster, &plan);
    bool works = seated && plan_plays_fair(&plan) && has_rest(turn);
    if (works)
        settle_plan(turn->sched, turn->line, &plan, turn->now_ms, turn->intent);
    else if (seated)
        muster_undo(&turn->muster);
    turn->intent->starts_gang = turn->intent->kind == INTENT_BIND && !turn->muster.has_started;
    plan_end(&plan);
    return works;
}

/* Reclaim can fail late, when the whole gang turns out to be beyond its queue's share. */
static bool attempt_all(struct turn *turn)
{
    const struct sharing_rules *rules = &turn->sched->options.sharing;
    if (attempt(turn, FORCE_NONE, false, false))
        return true;
    turn->muster.explains = false;
    return (rules->reclaim && attempt(turn, FORCE_EVICT, true, false)) ||
           (rules->preempt && attempt(turn, FORCE_EVICT, false, false));
}

static bool fits_its_queue(const struct gangs *gangs, const struct gang *gang,
                           struct explanation *why)
{
    const struct tally *used = &gang->books[BOOK_USED];
    for (size_t i = 0; i < used->sums.count; i++) {
        struct amount amount = used->sums.items[i];
        struct excess excess;
        amount.milli -= tally_get(&gang->books[BOOK_LEAVING], amount.resource);
        if (amount.milli &&
            !ceilings_allow_amount(gangs, gang->queue, amount, COUNT_NONE, &excess)) {
            buf_truncate(&why->message, 0);
            return ceilings_refuse(why, &excess);
        }
    }
    return true;
}

/* Returns false if it would not fit however many pods were to end. */
static bool outwait(struct turn *turn, bool holds)
{
    struct sched *sched = turn->sched;
    struct plan plan;
    plan_begin(&plan, sched, FORCE_OUTWAIT);
    plan.keeps_to_nodes = sched->pass.is_hasty;
    bool could = muster_seat(&turn->muster, &plan) &&
                 fits_its_queue(&sched->ledger.gangs, turn->muster.gang, &turn->why);
    for (size_t i = 0; could && holds && i < plan.seats.count; i++) {
        struct waiter *waiter = plan.seats.items[i].waiter;
        mem_replace(&waiter->outwaited_node, waiter->pod->node->name);
        pass_keep_room(&sched->pass, &sched->ledger, waiter->pod, waiter->pod->node,
                       waiter->pod->holding.grants);
    }
    muster_undo(&turn->muster);
    plan_end(&plan);
    return could;
}

/* A gang that is being repaired always holds room. Of the others, only the first that could run. */
static const char *stand_in_line(struct turn *turn, bool is_too_large)
{
    struct pass *pass = &turn->sched->pass;
    struct line *line = turn->line;
    bool is_repair = turn->muster.has_started;
    bool holds = is_repair || !pass->has_outwaiter;
    if (turn->muster.goal != GOAL_GANG)
        return "";
    if (is_too_large)
        line->is_hopeless = true;
    else if ((holds && !(pass->is_hasty && line->is_hopeless)) || (!holds && !line->is_judged))
        line->is_hopeless = !outwait(turn, holds);
    line->is_judged = true;
    if (line->is_hopeless && turn->muster.why.reason == WAIT_FOR_QUOTA)
        return "; no room is held for it meanwhile"; /* Pods that end would free quota too. */
    if (line->is_hopeless)
        return "; it would not fit even if all other work ended, so no room is held for it";
    pass->has_outwaiter |= !is_repair;
    settle_keep_place(turn->sched, line);
    return holds ? "; room is held for it as that frees up" : "";
}

static void describe_closeness(const struct closeness *closeness, struct explanation *verdict)
{
    if (!closeness->required)
        return;
    if (closeness->tier_name)
        explanation_add(verdict, " in one %s", closeness->tier_name);
    else if (closeness->tier != ANY_TIER)
        explanation_add(verdict, " in one network domain of tier %" PRId64 " or lower",
                        closeness->tier);
    else
        explanation_add(verdict, " in one network domain");
}

static struct explanation word_verdict(const struct turn *turn, const char *prospect)
{
    const struct muster *muster = &turn->muster;
    const struct explanation *cause = turn->why.message.length ? &turn->why : &muster->why;
    int64_t missing = muster_missing(muster);
    struct explanation verdict = {cause->reason, .gist = cause->gist};
    explanation_add(&verdict, "gang %s needs room for %" PRId64 " %spod%s",
                    muster->gang->asked.spec_key, missing, muster->has_started ? "more " : "",
                    missing == 1 ? "" : "s");
    describe_closeness(&muster->gang->closeness, &verdict);
    if (cause == &muster->why && muster->furthest)
        buf_printf(&verdict.message, ", and only %zu would fit", muster->furthest);
    buf_printf(&verdict.message, ": %s",
               text_or(buf_text(&cause->message), "there is no such domain for it"));
    if (muster->gang->closeness.required && turn->sched->domains.too_costly)
        explanation_add(&verdict, "; HyperNode %s has no members, as they take too long to match",
                        turn->sched->domains.too_costly);
    explanation_add(&verdict, "%s", prospect);
    return verdict;
}

static void refuse(struct turn *turn, bool explains)
{
    struct sched *sched = turn->sched;
    struct line *line = turn->line = settle_let_go(sched, turn->line, turn->now_ms);
    sched->pass.futile_trials++;
    const struct muster *muster = &turn->muster;
    bool is_counted = explains && muster->goal == GOAL_GANG && !muster->has_started;
    const struct shape *misfit = is_counted ? muster_find_misfit(muster, &sched->ledger) : NULL;
    const char *prospect = stand_in_line(turn, misfit != NULL);
    if (explains) {
        struct explanation verdict = word_verdict(turn, prospect);
        settle_block(sched, line, &verdict);
        /* Offline no time passes, so its verdict would never be brought up to date. */
        if (misfit && !sched->options.offline)
            sleepers_add_team(&sched->sleepers, &sched->backlog, line, misfit,
                              muster_missing(muster));
    } else {
        sched->pass.owes_thorough = true;
        backlog_block(&sched->backlog, line);
    }
}

static bool is_admitted(struct turn *turn)
{
    const struct sched *sched = turn->sched;
    const struct gang *gang = turn->muster.gang;
    const struct sharing_rules *rules = &sched->options.sharing;
    const struct gangs *gangs = &sched->ledger.gangs;
    return enqueue_is_open(gang, &turn->why) &&
           (turn->muster.has_started ||
            (enqueue_has_room(rules, gangs, gang, COUNT_NONE, &turn->why) &&
             enqueue_fits_cluster(rules, gangs, gang, &turn->why))) &&
           muster_has_enough(&turn->muster, &turn->why);
}

static void turn_away(struct turn *turn)
{
    struct line *line = settle_let_go(turn->sched, turn->line, turn->now_ms);
    if (turn->why.reason == WAIT_FOR_PEERS && !line->quiet_until_ms)
        line->quiet_until_ms = turn->now_ms + ARRIVAL_QUIET_MS;
    line->is_judged = false;
    settle_block(turn->sched, line, &turn->why);
    turn->why = (struct explanation){0};
}

static bool awaits_restoring(const struct muster *muster)
{
    for (size_t i = 0; i < muster->count; i++) {
        if (waiter_awaits_restoring(muster->recruits[i].waiter))
            return true;
    }
    return false;
}

void decide_gang(struct sched *sched, struct line *line, int64_t now_ms, struct intent *intent)
{
    struct turn turn = {sched, line, .now_ms = now_ms, .intent = intent};
    struct muster *muster = &turn.muster;
    muster_begin(muster, line);
    bool restores = awaits_restoring(muster);
    bool explains = !sched->pass.is_hasty || !line->is_judged || sched->options.offline;
    settle_loosen(sched, line);
    gangs_mark_changed(&sched->ledger.gangs, muster->gang);
    if (!is_admitted(&turn)) {
        turn_away(&turn);
    } else if (restores) {
        if (!attempt(&turn, FORCE_EVICT, sched->options.sharing.reclaim, true))
            settle_let_go(sched, line, now_ms);
    } else {
        repairs_drop_stand_ins(sched, muster->gang);
        muster->explains = explains;
        if (!attempt_all(&turn))
            refuse(&turn, explains);
    }
    buf_free(&turn.why.message);
    muster_end(muster);
}

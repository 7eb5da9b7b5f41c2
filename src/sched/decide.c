#include "sched/decide.h"

#include "sched/admission.h"
#include "sched/decide_gang.h"
#include "sched/fair_play.h"
#include "sched/node_fit.h"
#include "sched/settle.h"

/* Where no node suited before, only one that has changed since can suit now. */
static bool still_has_no_node(const struct sched *sched, const struct line *line)
{
    const struct pod *pod = line_first(line)->pod;
    uint64_t since = line->no_node_as_of;
    struct effort effort = FULL_EFFORT;
    const struct node *node = NULL;
    while (since && (node = ledger_next_changed(&sched->ledger, node, since))) {
        if (node_could_fit(pod->shape, node, &effort) ||
            preempt_could_help(pod, plan_reach(sched, pod), node, &effort))
            return false;
    }
    return since != 0;
}

/* Whether it would fit if everything else were to end. */
static bool could_run_in_time(struct sched *sched, const struct pod *pod)
{
    struct trial trial;
    bool could = false;
    if (trial_begin(&trial, &sched->ledger, &sched->tables, pod, NULL) &&
        trial_may_ever_pass_ceilings(&trial)) {
        const int32_t *scores = place_scores(&trial.attempt);
        for (size_t slot = 0; !could && slot < sched->ledger.nodes.count; slot++)
            could = scores[slot] != NO_ENTRY &&
                    trial_fits_emptied(&trial, sched->ledger.nodes.items[slot]);
        const int32_t *helps = preempt_table(&trial.attempt, INT64_MAX);
        for (size_t slot = 0; !could && slot < sched->ledger.nodes.count; slot++)
            could = helps[slot] > 0 && trial_fits_emptied(&trial, sched->ledger.nodes.items[slot]);
    }
    trial_end(&trial);
    return could;
}

static void refuse(struct sched *sched, struct line *line, enum outcome outcome, int64_t now_ms)
{
    line = settle_let_go(sched, line, now_ms);
    const struct pod *pod = line_first(line)->pod;
    /* What may be reclaimed changes with more than nodes. */
    bool only_nodes_help = outcome == OUTCOME_NO_NODE && !sched->options.sharing.reclaim;
    line->no_node_as_of = only_nodes_help ? sched->ledger.clock : 0;
    settle_block(sched, line, NULL);
    if (queue_of(pod)->spec->fifo) {
        if (could_run_in_time(sched, pod))
            settle_keep_place(sched, line);
    } else if (outcome == OUTCOME_NO_NODE && !in_real_gang(pod)) {
        sleepers_add(&sched->sleepers, &sched->backlog, &sched->ledger, &sched->tables, line,
                     plan_reach(sched, pod), only_nodes_help);
    }
}

static void decide_lone(struct sched *sched, struct line *line, int64_t now_ms,
                        struct intent *intent)
{
    struct waiter *waiter = line_first(line);
    if (!waiter->hold && still_has_no_node(sched, line)) {
        refuse(sched, line, OUTCOME_NO_NODE, now_ms);
        return;
    }
    struct plan plan;
    plan_begin(&plan, sched, FORCE_EVICT);
    plan.restores = waiter_awaits_restoring(waiter);
    line->no_node_as_of = 0;
    settle_loosen(sched, line);
    if (plan_seat(&plan, waiter, NULL) && plan_plays_fair(&plan)) {
        settle_plan(sched, line, &plan, now_ms, intent);
    } else if (plan.restores) {
        plan_undo(&plan, 0);
        backlog_refile(&sched->backlog, waiter, now_ms);
    } else {
        plan_undo(&plan, 0);
        sched->pass.futile_trials++;
        refuse(sched, line, plan.outcome, now_ms);
    }
    plan_end(&plan);
}

static bool holds_room(const struct line *line)
{
    for (size_t i = 0; i < (line->is_team ? line->waiters.links.count : 1); i++) {
        if (line_waiter(line, i)->hold)
            return true;
    }
    return false;
}

void decide(struct sched *sched, struct line *line, int64_t now_ms, struct intent *intent)
{
    const struct pod *pod = line_first(line)->pod;
    if (line->aisle->stopped_by && !holds_room(line)) {
        struct explanation verdict = {0};
        explanation_refuse(&verdict, WAIT_FOR_QUEUE,
                           "queue %s is first in, first out, and %s is ahead", queue_of(pod)->name,
                           line->aisle->stopped_by);
        settle_block(sched, line, &verdict);
    } else if (line->is_team || line_first(line)->standing.keeps_near) {
        decide_gang(sched, line, now_ms, intent);
    } else {
        decide_lone(sched, line, now_ms, intent);
    }
}

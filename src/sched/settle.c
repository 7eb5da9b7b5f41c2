#include "sched/settle.h"

#include "sched/commit.h"
#include "sched/holds.h"

/* A lone pod that holds room has a line to itself. */
static size_t concerned(const struct line *line)
{
    return line->is_team ? line->waiters.links.count : 1;
}

void settle_loosen(struct sched *sched, struct line *line)
{
    for (size_t i = 0; i < concerned(line); i++) {
        struct waiter *waiter = line_waiter(line, i);
        waiter->nomination_checked = true; /* Any that it shows from now on is our own. */
        if (waiter->hold)
            hold_loosen(sched, waiter);
    }
}

static void forget_unseated(struct sched *sched, const struct line *line)
{
    for (size_t i = 0; i < concerned(line); i++) {
        if (!line_waiter(line, i)->pod->node)
            hold_forget(sched, line_waiter(line, i));
    }
}

struct line *settle_let_go(struct sched *sched, struct line *line, int64_t now_ms)
{
    struct waiter *first = line_first(line);
    bool moves = !line->is_team && (first->hold || line->aisle->is_urgent);
    forget_unseated(sched, line);
    if (moves)
        backlog_refile(&sched->backlog, first, now_ms);
    return first->line;
}

void settle_block(struct sched *sched, struct line *line, struct explanation *verdict)
{
    buf_free(&line->verdict.message);
    line->verdict = verdict ? *verdict : (struct explanation){0};
    backlog_block(&sched->backlog, line);
    reports_line_blocked(&sched->backlog, line);
}

void settle_keep_place(struct sched *sched, const struct line *line)
{
    const struct waiter *first = line_first(line);
    const struct pod *pod = first->pod;
    if (!queue_of(pod)->spec->fifo || first->standing.is_spare || line->aisle->is_urgent)
        return;
    free(line->aisle->stopped_by);
    line->aisle->stopped_by = line->is_team
                                  ? text_printf("gang %s", pod->gang->asked.spec_key)
                                  : text_printf("pod %s/%s", pod->object.ns, pod->object.name);
    sched->pass.order_matters = true;
}

static void start_over(struct sched *sched, struct waiter *waiter, int64_t now_ms)
{
    mem_replace(&waiter->shunned_node, waiter->hold->node_name);
    hold_forget(sched, waiter);
    waiter_failed(waiter, true, now_ms);
    backlog_refile(&sched->backlog, waiter, now_ms);
}

void settle_plan(struct sched *sched, struct line *line, struct plan *plan, int64_t now_ms,
                 struct intent *intent)
{
    struct waiter *unlucky = plan_fallen_through(plan);
    if (unlucky) {
        plan_undo(plan, 0);
        start_over(sched, unlucky, now_ms);
        return;
    }
    sched->pass.futile_trials -= sched->pass.futile_trials > 0;
    struct waiter *first = plan->seats.items[0].waiter;
    bool is_team = line->is_team;
    if (is_team)
        forget_unseated(sched, line);
    const struct hold *hold = plan_commit(plan, now_ms, intent);
    if (!hold || plan->restores)
        return;
    if (!is_team) {
        backlog_block(&sched->backlog, first->line);
        return;
    }
    struct explanation verdict = {0};
    explanation_refuse(&verdict, hold->reason, "gang %s holds room, and starts when %s",
                       first->pod->gang->asked.spec_key, hold_end(hold->reason));
    settle_block(sched, first->line, &verdict);
}

/*
 * Blocked lines that only a change to some node can help, and which news therefore leaves alone.
 *
 * Lines that accept the same nodes and want about as much of a card sleep in one bay. A changed
 * node is held against each bay, and against its lines only if it has what they all need. So the
 * cost of news grows with the kinds of need, not with the pods or their shapes. Lines that no node
 * would suit even if it were empty have a bay of their own, which only a change to a Node opens.
 * So have gangs that all nodes together could not hold.
 */
#pragma once

#include "sched/backlog.h"
#include "sched/tables.h"

/* All zero is empty. Free it after the backlog. */
struct sleepers {
    struct map bays; /* By key. */
    struct list bays_in_use;
    uint64_t as_of; /* The ledger's clock. No node that has not changed since helps any line. */
    int64_t teams_roused_ms;
};

/*
 * For a line that was just blocked because no node fits, even by preemption with that `reach`. If
 * `by_nodes_alone` is false more than nodes bear on that, and it sleeps only if none suits it.
 */
void sleepers_add(struct sleepers *sleepers, struct backlog *backlog, const struct ledger *ledger,
                  struct tables *tables, struct line *line, int64_t reach, bool by_nodes_alone);

/* For the line of a gang that lacks `missing` pods, and was just blocked. See muster_find_misfit().
 */
void sleepers_add_team(struct sleepers *sleepers, struct backlog *backlog, struct line *line,
                       const struct shape *misfit, int64_t missing);

/* Call for the lines of a gang that has changed, with how many pods it lacks now. */
void sleepers_check_team(struct line *line, int64_t missing);

/* Only a try brings a gang's verdict up to date. */
bool sleepers_have_teams(const struct sleepers *sleepers);
void sleepers_rouse_teams(struct sleepers *sleepers, int64_t now_ms);

/* Makes ready the lines that the changes since the last call may help. */
void sleepers_rouse(struct sleepers *sleepers, const struct ledger *ledger);
void sleepers_rouse_all(struct sleepers *sleepers);
void sleepers_free(struct sleepers *sleepers);

#include "support/shortcuts.h"

#include <string.h>

#include "sched/muster.h"
#include "sched/node_fit.h"
#include "sched/place.h"
#include "sched/plan.h"
#include "sched/preempt.h"
#include "sched/ranking.h"

static bool pod_counts_agree(const struct ledger *ledger, struct err *err)
{
    size_t all = 0;
    size_t *by_serial = mem_alloc(ledger->shapes_seen + 1, sizeof *by_serial);
    MAP_FOR_EACH (entry, &ledger->objects[KIND_POD]) {
        const struct pod *pod = entry->value;
        bool counts = pod->shape->cards.count && !pod->stand_in;
        by_serial[pod->shape->serial] += counts;
        all += counts;
    }
    bool ok = all == ledger->card_pods;
    MAP_FOR_EACH (entry, &ledger->shapes) {
        const struct shape *shape = entry->value;
        ok = ok && shape->card_pods == by_serial[shape->serial];
    }
    free(by_serial);
    return ok || err_set(err, "the counts of pods by shape have drifted");
}

static bool lineup_agrees(const struct lineup *kept, const struct ledger *ledger, struct err *err)
{
    struct lineup fresh = {0};
    lineup_update(&fresh, ledger);
    bool ok = fresh.nodes.count == kept->nodes.count && fresh.cards == kept->cards;
    for (size_t place = 0; ok && place < fresh.nodes.count; place++) {
        size_t slot = fresh.nodes.items[place]->slot;
        ok = fresh.nodes.items[place] == kept->nodes.items[place] &&
             fresh.berths[slot].kind == kept->berths[slot].kind;
    }
    lineup_free(&fresh);
    return ok || err_set(err, "the lineup is stale");
}

static bool pools_agree(const struct forecast *forecast, struct err *err)
{
    const struct lineup *lineup = &forecast->lineup;
    MAP_FOR_EACH (entry, &forecast->pools.by_key) {
        const struct pool *pool = entry->value;
        for (size_t place = 0; place < lineup->nodes.count; place++) {
            const struct node *node = lineup->nodes.items[place];
            if (pool->has[node->slot] != node_is_selected(pool->shape, node->spec))
                return err_set(err, "a pool is stale about node %s", node->name);
        }
    }
    return true;
}

/* With no cache, and every rule tested on every node. */
static const struct node *best_by_search(const struct attempt *attempt)
{
    const struct forecast *forecast = &attempt->tables->sketchbook.forecast;
    const struct appetite appetite = appetite_of(attempt->pod->shape, forecast);
    const struct node *best = NULL;
    int32_t best_score = 0;
    MAP_FOR_EACH (entry, &attempt->ledger->nodes_by_name) {
        const struct node *node = entry->value;
        if (!node_could_fit(attempt->pod->shape, node, attempt->effort))
            continue;
        struct sketch sketch;
        sketch_node(&sketch, node, forecast);
        int32_t score = score_node(&appetite, &sketch);
        if (!best || score > best_score ||
            (score == best_score && strcmp(node->name, best->name) < 0)) {
            best = node;
            best_score = score;
        }
    }
    return best;
}

static bool bounds_hold(const struct ledger *ledger, const struct shape *shape, struct err *err)
{
    MAP_FOR_EACH (entry, &ledger->nodes_by_name) {
        const struct node *node = entry->value;
        if (node_could_fit(shape, node, &FULL_EFFORT) &&
            !(extent_covers(extent_of_node(node), extent_of_shape(shape)) &&
              node_most_pods(shape, node)))
            return err_set(err, "a quick test turns down node %s, which fits", node->name);
    }
    return true;
}

static bool outcomes_agree(struct trial *trial)
{
    enum outcome quick = place(trial, NULL);
    const struct node *node = trial->placement.node;
    return quick == place_plainly(trial, NULL) &&
           (quick != OUTCOME_FITS || node == trial->placement.node);
}

static bool best_node_agrees(struct sched *sched, const struct pod *pod, struct err *err)
{
    struct trial trial;
    bool admitted = trial_begin(&trial, &sched->ledger, &sched->tables, pod, NULL);
    bool ok = bounds_hold(&sched->ledger, pod->shape, err);
    if (ok && ranking_best(&trial.attempt) != best_by_search(&trial.attempt))
        ok = err_set(err, "the ranking for pod %s names the wrong node", pod->object.name);
    if (ok && admitted && !outcomes_agree(&trial))
        ok = err_set(err, "pod %s is not placed as the plain way would", pod->object.name);
    trial_end(&trial);
    return ok;
}

/* Nodes that have changed since the last news have yet to be looked at. */
static bool sleeps_soundly(const struct sched *sched, const struct line *line, struct err *err)
{
    const struct pod *pod = line_first(line)->pod;
    int64_t reach = line->was_suited ? plan_reach(sched, pod) : INT64_MAX;
    MAP_FOR_EACH (entry, &sched->ledger.nodes_by_name) {
        const struct node *node = entry->value;
        if (node->changed <= sched->sleepers.as_of &&
            (node_could_fit(pod->shape, node, &FULL_EFFORT) ||
             preempt_could_help(pod, reach, node, &FULL_EFFORT)))
            return err_set(err, "pod %s sleeps though node %s would do", pod->object.name,
                           node->name);
    }
    return true;
}

static bool is_too_large(const struct sched *sched, const struct line *line, struct err *err)
{
    const struct gang *gang = line_first(line)->pod->gang;
    if (sched->ledger.changed[KIND_NODE] > sched->sleepers.as_of || gang->among_changed.list)
        return true;
    struct muster muster;
    muster_begin(&muster, line);
    bool ok = muster_find_misfit(&muster, &sched->ledger);
    muster_end(&muster);
    return ok || err_set(err, "gang %s sleeps though the nodes may hold it", gang->key);
}

bool shortcuts_agree(struct sched *sched, struct err *err)
{
    struct forecast *forecast = &sched->tables.sketchbook.forecast;
    forecast_update(forecast, &sched->ledger);
    bool ok = pod_counts_agree(&sched->ledger, err) &&
              lineup_agrees(&forecast->lineup, &sched->ledger, err) && pools_agree(forecast, err);
    MAP_FOR_EACH (entry, &sched->backlog.lines) {
        const struct line *line = entry->value;
        const struct pod *pod = line_first(line)->pod;
        ok = ok && (pod->node || best_node_agrees(sched, pod, err));
        if (ok && line->in_bay.list)
            ok = (line->is_team ? is_too_large : sleeps_soundly)(sched, line, err);
    }
    return ok;
}

#include "sched/guests.h"

#include <string.h>

#include "sched/score.h"

/* Trials spent on one node, to find fewer further victims. */
#define REFINING_STEPS 200

void visit_begin(struct visit *visit, struct sched *sched, struct pod *pod)
{
    *visit = (struct visit){sched, .pod = pod};
    sketchbook_update(&sched->tables.sketchbook, &sched->ledger);
    visit->stand_in = offers_find(&sched->offers, &sched->ledger, pod->object.key);
    if (visit->stand_in) {
        node_set_lifted(visit->stand_in, true);
        quota_unbook(&sched->ledger.quotas, visit->stand_in);
    }
    visit->admitted =
        trial_begin_devices(&visit->trial, &sched->ledger, &sched->tables, pod, &visit->why_not);
}

void visit_end(struct visit *visit)
{
    if (visit->stand_in) {
        node_set_lifted(visit->stand_in, false);
        quota_book(&visit->sched->ledger.quotas, visit->stand_in);
    }
    trial_end(&visit->trial);
    buf_free(&visit->why_not.message);
    object_free((struct object *)visit->pod);
}

static bool fits_if_known(struct trial *trial, struct node *node, struct miss *miss)
{
    if (!node || !node->spec)
        return missed(miss, (struct miss){.cause = CAUSE_UNKNOWN_NODE});
    return trial_fits(trial, node, miss);
}

bool visit_fits(struct visit *visit, struct node *node, struct miss *miss)
{
    return fits_if_known(&visit->trial, node, miss);
}

/* The sketchbook counts the room that is kept for the guest itself. */
static int64_t packing_on(const struct visit *visit, const struct appetite *appetite,
                          const struct node *node)
{
    const struct sketchbook *sketchbook = &visit->sched->tables.sketchbook;
    bool has_its_room = visit->stand_in && visit->stand_in->node == node;
    if (!has_its_room && lineup_has(&sketchbook->forecast.lineup, node))
        return score_packing(appetite, sketchbook_get(sketchbook, node));
    struct sketch sketch;
    sketch_node(&sketch, node, &sketchbook->forecast);
    return score_packing(appetite, &sketch);
}

/* A score costs less than a search for cards, so only a node that would win is searched. */
size_t visit_choose(struct visit *visit, struct node *const *nodes, size_t count)
{
    const struct shape *shape = visit->pod->shape;
    const struct appetite appetite = appetite_of(shape, &visit->sched->tables.sketchbook.forecast);
    struct placement placement = {0};
    size_t best = count;
    int64_t best_score = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        struct node *node = nodes[i];
        struct miss miss;
        if (!node || !node->spec)
            continue;
        int64_t score =
            packing_on(visit, &appetite, node) - node_stalls(node, shape) * SCORE_BEYOND_ALL;
        bool would_win = score > best_score ||
                         (score == best_score && strcmp(node->name, nodes[best]->name) < 0);
        if (would_win && trial_fits(&visit->trial, node, &miss)) {
            best = i;
            best_score = score;
            placement = visit->trial.placement;
        }
    }
    visit->trial.placement = placement;
    return best;
}

bool visit_make_room(struct visit *visit, struct node *node, struct strings victims,
                     struct room *more)
{
    struct trial *trial = &visit->trial;
    struct miss miss;
    if (!node || !node->spec)
        return false;
    LIST_FOR_EACH (link, &node->pods) {
        struct pod *other = pod_on_node(link);
        bool gives_way = other->priority < visit->pod->priority && other->tentative;
        if (gives_way || strings_contain(victims, other->object.key))
            trial_lift(trial, other, true);
    }
    *more = (struct room){node, .cost = NO_COST};
    if (!trial_fits(trial, node, &miss)) {
        struct sched *sched = visit->sched;
        struct tolls tolls;
        int64_t steps_left = REFINING_STEPS;
        *more = (struct room){.cost = ENDLESS_COST};
        tolls_begin(&tolls, &sched->ledger, &sched->evictions, &sched->options.sharing,
                    FORCE_EVICT);
        /* kube-scheduler evicts on one node only, so it cannot take a gang whole. */
        tolls.claimant = (struct claimant){visit->pod, .by_priority = true, .spares_gangs = true};
        tolls_prime(&tolls);
        victims_improve(trial, &tolls, node, &steps_left, more);
        tolls_end(&tolls);
    }
    trial_put_all_back(trial, node);
    if (visit->stand_in)
        node_set_lifted(visit->stand_in, true);
    return more->node != NULL;
}

void visit_end_with_offer(struct visit *visit, struct node *chosen, int64_t now_ms)
{
    struct sched *sched = visit->sched;
    const struct pod *known = ledger_pod(&sched->ledger, visit->pod->object.key);
    if (!known || !known->node) {
        offers_make(&sched->offers, &sched->ledger, visit->pod, chosen, trial_grants(&visit->trial),
                    now_ms + sched->options.offer_ms);
        visit->pod = NULL;
    }
    visit_end(visit);
}

void visit_end_refused(struct visit *visit)
{
    refusals_add(&visit->sched->refusals, &visit->sched->ledger, visit->pod->object.key);
    visit_end(visit);
}

void guest_forget(struct sched *sched, const char *uid)
{
    uint64_t before = sched->ledger.clock;
    offers_drop(&sched->offers, &sched->ledger, uid);
    refusals_remove(&sched->refusals, uid);
    sched->has_news |= sched->ledger.clock != before;
}

bool guest_reserve(struct sched *sched, struct pod *pod, const char *node_name,
                   struct explanation *why)
{
    guest_forget(sched, pod->object.key);
    struct node *node = map_get(&sched->ledger.nodes_by_name, node_name);
    struct trial trial;
    struct miss miss;
    bool admitted = trial_begin_devices(&trial, &sched->ledger, &sched->tables, pod, why);
    bool fits = admitted && fits_if_known(&trial, node, &miss);
    if (fits) {
        ledger_reserve(&sched->ledger, pod, node, trial_grants(&trial));
    } else if (admitted) {
        buf_printf(&why->message, "node %s ", node_name);
        miss_describe_one(&miss, &why->message);
    }
    trial_end(&trial);
    return fits;
}

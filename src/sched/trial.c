#include "sched/trial.h"

#include "sched/admission.h"
#include "sched/ceilings.h"
#include "sched/node_fit.h"

static void prepare(struct trial *trial, const struct ledger *ledger, struct tables *tables,
                    const struct pod *pod)
{
    forecast_update(&tables->sketchbook.forecast, ledger);
    *trial = (struct trial){
        .attempt = {ledger, tables, pod, &trial->arena, &trial->effort},
        .effort = FULL_EFFORT,
        .heeds_ceilings = true,
        .quota = quota_room(quota_books_of(&ledger->quotas, pod)),
    };
}

bool trial_begin_devices(struct trial *trial, const struct ledger *ledger, struct tables *tables,
                         const struct pod *pod, struct explanation *why)
{
    prepare(trial, ledger, tables, pod);
    trial->devices_only = true;
    return admit_cards(ledger, pod, why);
}

bool trial_begin(struct trial *trial, const struct ledger *ledger, struct tables *tables,
                 const struct pod *pod, struct explanation *why)
{
    prepare(trial, ledger, tables, pod);
    if (!admit(ledger, pod, why) || !claims_examine(&trial->attempt, &trial->claims, why))
        return false;
    struct volume_plan *volumes = &trial->placement.volumes;
    volumes->steps = arena_alloc(&trial->arena, pod->claim_count, sizeof *volumes->steps);
    trial->peers = peer_rules_make(&trial->attempt);
    return !peer_rules_lack_a_peer(&trial->peers) ||
           explanation_refuse(why, WAIT_FOR_PEERS,
                              "no placed pod matches its required pod affinity");
}

void trial_end(struct trial *trial)
{
    arena_free(&trial->arena);
}

struct usage trial_usage(struct trial *trial)
{
    const struct shape *shape = trial->attempt.pod->shape;
    struct holding holding = holding_make(&trial->arena, shape->cards, trial_grants(trial));
    return usage_of_holding(shape, &holding, trial->placement.node->spec);
}

static const struct queue *bounded_queue(const struct trial *trial)
{
    const struct queue *queue = queue_of(trial->attempt.pod);
    return trial->heeds_ceilings && queue && queue->is_bounded ? queue : NULL;
}

static bool least_passes_ceilings(const struct trial *trial, enum counting counting,
                                  struct excess *excess)
{
    const struct queue *queue = bounded_queue(trial);
    if (!queue)
        return true;
    const struct usage least = usage_at_least(trial->attempt.pod->shape);
    return ceilings_allow(&trial->attempt.ledger->gangs, queue, &least, counting, excess);
}

bool trial_may_pass_ceilings(const struct trial *trial, struct explanation *why)
{
    struct excess excess;
    return least_passes_ceilings(trial, COUNT_ALL, &excess) || ceilings_refuse(why, &excess);
}

bool trial_may_ever_pass_ceilings(const struct trial *trial)
{
    struct excess excess;
    return least_passes_ceilings(trial, COUNT_NONE, &excess);
}

static bool passes_ceilings(struct trial *trial, enum counting counting, struct miss *miss)
{
    const struct queue *queue = bounded_queue(trial);
    if (!queue)
        return true;
    const struct usage usage = trial_usage(trial);
    struct excess excess;
    return ceilings_allow(&trial->attempt.ledger->gangs, queue, &usage, counting, &excess) ||
           missed(miss, (struct miss){CAUSE_QUEUE, .subject = queue->name});
}

static bool is_in_reach(const struct trial *trial, const struct node *node, struct miss *miss)
{
    if (!trial_may_use(trial, node->slot))
        return missed(miss, (struct miss){.cause = CAUSE_TOO_FAR});
    for (const struct queue *queue = queue_of(trial->attempt.pod); queue; queue = queue->parent) {
        if (!selector_matches(queue->spec->nodes, node->spec->labels))
            return missed(miss, (struct miss){CAUSE_NODE_GROUP, .subject = queue->name});
    }
    return true;
}

static card_set cards_of_gang(const struct pod *pod, const struct node *node)
{
    card_set cards = 0;
    LIST_FOR_EACH (link, &node->pods) {
        const struct pod *other = pod_on_node(link);
        for (size_t i = 0;
             other->gang == pod->gang && !other->lifted && i < other->holding.charge_count; i++) {
            size_t card =
                node_find_card(node->spec, other->shape->family, other->holding.charges[i].card_id);
            cards |= card < node->spec->card_count ? set_of(card) : 0;
        }
    }
    return cards;
}

static bool shape_fits(struct trial *trial, struct node *node, struct miss *miss)
{
    const struct pod *pod = trial->attempt.pod;
    if (!trial->devices_only && pod->shape->card_filter.apart && pod->membership->spec_key)
        node->shunned = cards_of_gang(pod, node);
    node->favoured =
        score_favoured_cards(pod->shape, node, &trial->attempt.tables->sketchbook.forecast);
    bool fits = (trial->devices_only ? node_fits_devices : node_fits)(
        pod->shape, node, trial->quota, &trial->effort, &trial->placement.choice, miss);
    node->shunned = node->favoured = 0;
    return fits;
}

bool trial_fits(struct trial *trial, struct node *node, struct miss *miss)
{
    struct placement *placement = &trial->placement;
    placement->node = node;
    if (trial->devices_only)
        return shape_fits(trial, node, miss);
    return is_in_reach(trial, node, miss) && shape_fits(trial, node, miss) &&
           peer_rules_allow(&trial->peers, node, miss) &&
           volume_rules_allow(&trial->attempt, trial->claims, node, &placement->volumes, miss) &&
           passes_ceilings(trial, COUNT_ALL, miss);
}

bool trial_fits_emptied(struct trial *trial, struct node *node)
{
    struct placement *placement = &trial->placement;
    struct miss miss;
    placement->node = node;
    LIST_FOR_EACH (link, &node->pods)
        trial_lift(trial, pod_on_node(link), true);
    bool fits =
        is_in_reach(trial, node, &miss) && shape_fits(trial, node, &miss) &&
        volume_rules_allow(&trial->attempt, trial->claims, node, &placement->volumes, &miss) &&
        passes_ceilings(trial, COUNT_NONE, &miss);
    trial_put_all_back(trial, node);
    return fits;
}

struct grants trial_grants(struct trial *trial)
{
    const struct placement *placement = &trial->placement;
    return card_choice_grants(&placement->choice, trial->attempt.pod->shape, placement->node,
                              &trial->arena);
}

void trial_lift(struct trial *trial, struct pod *pod, bool lifted)
{
    if (pod->lifted == lifted)
        return;
    node_set_lifted(pod, lifted);
    peer_rules_follow(&trial->peers, trial->attempt.ledger, pod);
}

void trial_put_all_back(struct trial *trial, const struct node *node)
{
    LIST_FOR_EACH (link, &node->pods)
        trial_lift(trial, pod_on_node(link), false);
}

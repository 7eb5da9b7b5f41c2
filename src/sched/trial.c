#include "sched/trial.h"

#include "sched/admission.h"
#include "sched/node_fit.h"

bool trial_begin(struct trial *trial, const struct ledger *ledger, struct tables *tables,
                 const struct pod *pod, struct explanation *why)
{
    *trial = (struct trial){
        .attempt = {ledger, tables, pod, &trial->arena, &trial->effort},
        .effort = FULL_EFFORT,
        .quota = quota_room(map_get(&ledger->quotas, pod->object.ns)),
    };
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

bool trial_fits(struct trial *trial, struct node *node, struct miss *miss)
{
    struct placement *placement = &trial->placement;
    placement->node = node;
    return node_fits(trial->attempt.pod->shape, node, trial->quota, &trial->effort,
                     &placement->choice, miss) &&
           peer_rules_allow(&trial->peers, node, miss) &&
           volume_rules_allow(&trial->attempt, trial->claims, node, &placement->volumes, miss);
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

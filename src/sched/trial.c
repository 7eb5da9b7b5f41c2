#include "sched/trial.h"

#include "sched/admission.h"
#include "sched/node_fit.h"

static void prepare(struct trial *trial, const struct ledger *ledger, struct tables *tables,
                    const struct pod *pod)
{
    *trial = (struct trial){
        .attempt = {ledger, tables, pod, &trial->arena, &trial->effort},
        .effort = FULL_EFFORT,
        .quota = quota_room(quota_books_of(&ledger->quotas, pod)),
    };
}

bool trial_begin_devices(struct trial *trial, const struct ledger *ledger, const struct pod *pod,
                         struct explanation *why)
{
    prepare(trial, ledger, NULL, pod);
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

bool trial_fits(struct trial *trial, struct node *node, struct miss *miss)
{
    struct placement *placement = &trial->placement;
    placement->node = node;
    if (trial->devices_only)
        return node_fits_devices(trial->attempt.pod->shape, node, trial->quota, &trial->effort,
                                 &placement->choice, miss);
    return node_fits(trial->attempt.pod->shape, node, trial->quota, &trial->effort,
                     &placement->choice, miss) &&
           peer_rules_allow(&trial->peers, node, miss) &&
           volume_rules_allow(&trial->attempt, trial->claims, node, &placement->volumes, miss);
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

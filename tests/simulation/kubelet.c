#include "simulation/kubelet.h"

static void set_status(struct world *world, json_t *pod, json_t *status)
{
    store_patch(&world->store, "pods", pod, json_pack("{s:o}", "status", status));
}

void kubelet_end(struct world *world, json_t *pod, const char *phase)
{
    if (!has_ended(pod))
        set_status(world, pod, json_pack("{s:s}", "phase", phase));
}

static void admit(struct world *world, json_t *pod)
{
    if (world->season == SEASON_STORM && world_one_in(world, 30))
        set_status(world, pod,
                   json_pack("{s:s, s:s}", "phase", "Failed", "reason", REJECTION_REASON));
    else
        set_status(world, pod, json_pack("{s:s}", "phase", "Running"));
}

/* Newer kubelets give a deleted pod a last phase, which depends on how it takes the signal. */
static void finish_deletion(struct world *world, json_t *pod)
{
    static const char *const phases[] = {"Succeeded", "Failed"};
    if (node_of(pod) && world_one_in(world, 3))
        kubelet_end(world, pod, PICK(world, phases));
    store_remove(&world->store, "pods", pod);
}

void kubelet_tend(struct world *world)
{
    STORE_FOR_EACH (pod, &world->store, "pods") {
        if (world->season == SEASON_STORM && world_one_in(world, 2))
            continue;
        if (is_terminating(pod))
            finish_deletion(world, pod);
        else if (node_of(pod) && is_in_phase(pod, "Pending"))
            admit(world, pod);
    }
}

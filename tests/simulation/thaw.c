#include "simulation/thaw.h"

#include "base/number.h"
#include "base/text.h"
#include "simulation/collector.h"
#include "simulation/job_users.h"
#include "simulation/kubelet.h"
#include "simulation/nodes.h"
#include "simulation/teams.h"
#include "simulation/tenants.h"

#define SHARED_CARDS ((NODES - 1) * CARDS)

void thaw_begin(struct world *world)
{
    nodes_mend(world);
    STORE_FOR_EACH (queue, &world->store, "queues") {
        if (!text_equal(member_text(queue, "status", "state"), "Open"))
            store_patch(&world->store, "queues", queue,
                        json_pack("{s:{s:s}}", "status", "state", "Open"));
    }
}

/* A pod outside a gang goes too, and so frees its volume. */
void thaw_end_work(struct world *world)
{
    STORE_FOR_EACH (pod, &world->store, "pods") {
        if (has_ended(pod) && !annotation_of(pod, GROUP_ANNOTATION)) {
            store_remove(&world->store, "pods", pod);
        } else if (is_in_phase(pod, "Running")) {
            kubelet_end(world, pod, "Succeeded");
        }
    }
}

static bool is_waiting(json_t *pod)
{
    return !node_of(pod) && !has_ended(pod) && is_for_allot(pod);
}

/* At most, as if each slice took a whole card. */
static int64_t cards_of(json_t *pod)
{
    json_t *init = json_array_get(member(pod, "spec", "initContainers"), 0);
    int64_t first = limit_of(init, "nvidia.com/gpu");
    int64_t second = limit_of(first_container(pod), "nvidia.com/gpu");
    return json_object_get(init, "restartPolicy") ? first + second : max64(first, second);
}

static bool surely_fits_alone(json_t *pod)
{
    return cards_of(pod) <= (is_under_quota(pod) ? QUOTA_MIB / CARD_MIB : CARDS);
}

/* A Job's successes outlast their pods. */
static int64_t successes_of(struct store *store, json_t *group)
{
    json_t *job = live_owner_of(store, group);
    int64_t count = 0;
    STORE_FOR_EACH (pod, store, "pods")
        count += group_of(store, pod) == group && is_in_phase(pod, "Succeeded");
    return job ? member_number(job, "status", "succeeded") : count;
}

static int64_t members_needed(struct store *store, json_t *group)
{
    return max64(1, member_number(group, "spec", "minMember") - successes_of(store, group));
}

static bool has_enough_members(struct store *store, json_t *group)
{
    int64_t waiting = 0;
    STORE_FOR_EACH (pod, store, "pods")
        waiting += group_of(store, pod) == group && is_waiting(pod);
    return waiting >= members_needed(store, group);
}

/* Its members are all alike. */
static bool gang_surely_fits(json_t *group, json_t *pod, int64_t count)
{
    const char *nearness = text_at(member(group, "spec", "networkTopology"), "mode");
    bool is_capped = text_equal(member_text(group, "spec", "queue"), CAPPED_QUEUE);
    int64_t cards = count * cards_of(pod);
    if (text_equal(nearness, "hard"))
        return cards <= CARDS;
    return cards <= (is_capped ? CAPPED_QUEUE_CARDS : SHARED_CARDS);
}

static bool should_have_run(struct store *store, json_t *pod)
{
    json_t *group = group_of(store, pod);
    if (!group)
        return surely_fits_alone(pod);
    return has_enough_members(store, group) &&
           gang_surely_fits(group, pod, members_needed(store, group));
}

/* A Job makes no pods before that. */
static bool should_be_admitted(struct store *store, json_t *group)
{
    json_t *job = live_owner_of(store, group);
    return job && gang_surely_fits(group, json_object_get(task_of(job), "template"),
                                   member_number(group, "spec", "minMember"));
}

bool thaw_is_complete(struct store *store, struct err *err)
{
    STORE_FOR_EACH (pod, store, "pods") {
        if (is_waiting(pod) && should_have_run(store, pod))
            return err_set(err, "%s waits although the cluster is empty", name_of(pod));
    }
    STORE_FOR_EACH (group, store, "podgroups") {
        if (is_in_phase(group, "Pending") && should_be_admitted(store, group))
            return err_set(err, "%s is kept out although the cluster is empty", name_of(group));
    }
    return true;
}

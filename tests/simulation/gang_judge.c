#include "simulation/gang_judge.h"

#include "base/text.h"
#include "simulation/teams.h"

static const char *group_wrong(struct store *store, json_t *group)
{
    int64_t live = 0;
    int64_t succeeded = 0;
    int64_t failed = 0;
    STORE_FOR_EACH (pod, store, "pods") {
        if (group_of(store, pod) != group || !node_of(pod))
            continue;
        live += !has_ended(pod);
        succeeded += is_in_phase(pod, "Succeeded");
        failed += is_in_phase(pod, "Failed");
    }
    int64_t remembered = member_number(group, "status", "succeeded");
    const char *phase = member_text(group, "status", "phase");
    if (remembered < succeeded || !phase)
        return "has a status that is out of date";
    if (failed) /* A failed pod that stays is its controller's to judge. */
        return NULL;
    bool is_whole = live + remembered >= member_number(group, "spec", "minMember");
    if (live && !is_whole)
        return "runs below its minimum";
    bool shows_running = text_equal(phase, "Running");
    return shows_running == (live > 0) || (is_whole && shows_running) ? NULL
                                                                      : "has the wrong phase";
}

bool gangs_are_in_order(struct store *store, struct err *err)
{
    STORE_FOR_EACH (group, store, "podgroups") {
        const char *wrong = group_wrong(store, group);
        if (wrong)
            return err_set(err, "the gang %s %s", name_of(group), wrong);
    }
    return (store_get(store, "queues", "root") && store_get(store, "queues", "default")) ||
           err_set(err, "the usual queues are missing");
}

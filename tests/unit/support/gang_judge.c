#include "support/gang_judge.h"

#include "base/text.h"
#include "support/judge.h"
#include "support/teams.h"

#define ROUNDING_MIB (CARD_MIB / 1000) /* A slice is charged in whole thousandths of its card. */

static const char *queue_name_of(struct store *store, json_t *pod)
{
    json_t *group = group_of(store, pod);
    return group ? member_text(group, "spec", "queue")
                 : member_text(json_object_get(pod, "metadata"), "annotations", QUEUE_ANNOTATION);
}

static bool exceeds_cap(struct tenants *tenants)
{
    int64_t mib = 0;
    for (void *at = json_object_iter(tenants->placed); at;
         at = json_object_iter_next(tenants->placed, at)) {
        json_t *pod = json_object_iter_value(at);
        if (text_equal(queue_name_of(tenants->store, pod), CAPPED_QUEUE))
            mib += judge_card_mib(pod) - ROUNDING_MIB;
    }
    return mib > (int64_t)CAPPED_QUEUE_CARDS * CARD_MIB;
}

static json_int_t minimum_of(json_t *group)
{
    return json_integer_value(member(group, "spec", "minMember"));
}

const char *gang_bind_wrong(struct tenants *tenants, json_t *pod)
{
    json_t *group = group_of(tenants->store, pod);
    tenants->deeds.binds_in_gangs += group != NULL;
    if (group && minimum_of(group) > json_integer_value(member(group, "plan", "size")))
        return "starts a gang that never had enough pods";
    return exceeds_cap(tenants) ? "takes its queue past its capability" : NULL;
}

static const char *group_wrong_at_rest(struct store *store, json_t *group)
{
    json_int_t bound = 0;
    json_int_t succeeded = 0;
    json_t *pods = store_all(store, "pods");
    for (void *at = json_object_iter(pods); at; at = json_object_iter_next(pods, at)) {
        json_t *pod = json_object_iter_value(at);
        bool is_bound = group_of(store, pod) == group && member(pod, "spec", "nodeName");
        bound += is_bound;
        succeeded += is_bound && text_equal(member_text(pod, "status", "phase"), "Succeeded");
    }
    json_int_t remembered = json_integer_value(member(group, "status", "succeeded"));
    bool is_whole = bound - succeeded + remembered >= minimum_of(group);
    const char *phase = member_text(group, "status", "phase");
    if (remembered < succeeded || !phase)
        return "a group's status is out of date";
    if (bound > succeeded && !is_whole)
        return "a gang runs below its minimum";
    return text_equal(phase, "Running") == (bound > succeeded) ||
                   (is_whole && text_equal(phase, "Running"))
               ? NULL
               : "a group's phase is wrong";
}

const char *gangs_wrong_at_rest(struct tenants *tenants)
{
    const char *wrong = NULL;
    json_t *groups = store_all(tenants->store, "podgroups");
    for (void *at = json_object_iter(groups); at && !wrong; at = json_object_iter_next(groups, at))
        wrong = group_wrong_at_rest(tenants->store, json_object_iter_value(at));
    bool has_usual = store_get(tenants->store, "queues", "root") &&
                     store_get(tenants->store, "queues", "default");
    return has_usual ? wrong : "the usual queues are missing";
}

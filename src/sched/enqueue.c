#include "sched/enqueue.h"

#define USUAL_OVERCOMMIT_MILLI 1200

bool enqueue_is_open(const struct gang *gang, struct explanation *why)
{
    const struct membership *asked = &gang->asked;
    bool is_group = asked->spec_key && kind_is_group(asked->kind);
    if (is_group && !gang->spec)
        return explanation_refuse(why, WAIT_FOR_PEERS, "PodGroup %s does not exist",
                                  asked->spec_key);
    if (gang->spec && gang->spec->object.fault)
        return explanation_refuse(why, WAIT_INVALID, "%s %s is malformed: %s",
                                  is_group ? "PodGroup" : "its owner", asked->spec_key,
                                  gang->spec->object.fault);
    return !gang->queue->fault || explanation_refuse(why, WAIT_FOR_QUEUE, "queue %s %s",
                                                     gang->queue->name, gang->queue->fault);
}

static struct amounts minimum_of(const struct sharing_rules *rules, const struct gang *gang)
{
    return gang->spec && !rules->admits_all ? gang->spec->least_resources : (struct amounts){0};
}

static bool refuse_minimum(struct explanation *why, struct amount least, const char *problem)
{
    struct buf amount = {0};
    amount_format(&amount, least.resource, least.milli);
    explanation_refuse(why, WAIT_FOR_NODE, "its minResources has %s %s, more than %s", amount.bytes,
                       least.resource, problem);
    buf_free(&amount);
    return false;
}

bool enqueue_has_room(const struct sharing_rules *rules, const struct gangs *gangs,
                      const struct gang *gang, enum counting counting, struct explanation *why)
{
    struct amounts minimum = minimum_of(rules, gang);
    wide overcommit = rules->overcommit_milli ? rules->overcommit_milli : USUAL_OVERCOMMIT_MILLI;
    for (size_t i = 0; i < minimum.count; i++) {
        struct amount least = minimum.items[i];
        struct excess excess;
        if (!ceilings_allow_amount(gangs, gang->queue, least, counting, &excess))
            return ceilings_refuse(why, &excess);
        if (least.milli > tally_get(&gangs->cluster, least.resource) * overcommit / MILLI)
            return refuse_minimum(why, least, "the cluster has");
    }
    return true;
}

bool enqueue_fits_cluster(const struct sharing_rules *rules, const struct gangs *gangs,
                          const struct gang *gang, struct explanation *why)
{
    struct amounts minimum = minimum_of(rules, gang);
    for (size_t i = 0; i < minimum.count; i++) {
        if (minimum.items[i].milli > tally_get(&gangs->cluster, minimum.items[i].resource))
            return refuse_minimum(why, minimum.items[i], "the cluster has");
    }
    return true;
}

/* The minimum counts slices as whole cards, as their pods' requests do. */
static wide requested_so_far(const struct gang *gang, const char *resource)
{
    wide sum = 0;
    LIST_FOR_EACH (link, &gang->members) {
        const struct pod *pod = gang_member(link);
        const struct resource request = {resource, resources_get(pod->shape->requests, resource)};
        if (!pod->finished && !pod->stand_in)
            sum += pod->node ? wide_max(resource_milli(&request), usage_get(&pod->usage, resource))
                             : 0;
    }
    return sum;
}

bool enqueue_has_rest(const struct sharing_rules *rules, const struct gangs *gangs,
                      const struct gang *gang, struct explanation *why)
{
    struct amounts minimum = minimum_of(rules, gang);
    for (size_t i = 0; i < minimum.count; i++) {
        struct amount rest = minimum.items[i];
        struct excess excess;
        rest.milli -= requested_so_far(gang, rest.resource);
        if (rest.milli <= 0)
            continue;
        if (!ceilings_allow_amount(gangs, gang->queue, rest, COUNT_STAYING, &excess))
            return ceilings_refuse(why, &excess);
        if (queue_staying(gangs->queues.root, rest.resource) + rest.milli >
            tally_get(&gangs->cluster, rest.resource))
            return refuse_minimum(why, minimum.items[i], "is free");
    }
    return true;
}

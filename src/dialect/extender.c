#include "dialect/extender.h"

static const char *text_of(const struct value *object, const char *key)
{
    const struct value *member = value_get_any_case(object, key);
    return member ? text_or(member->text, NULL) : NULL;
}

static bool read_pod(const struct value *root, const struct value **pod, struct err *err)
{
    *pod = value_get_any_case(root, "Pod");
    return value_is(*pod, VALUE_OBJECT) || err_set(err, "Pod is missing, or is not a mapping");
}

bool extender_read_question(const struct value *root, struct arena *arena,
                            struct node_question *question, struct err *err)
{
    const struct value *names = value_get_any_case(root, "NodeNames");
    const struct value *objects = value_get_any_case(root, "Nodes");
    bool has_objects = objects && !value_count(names);
    const struct value *list = has_objects ? value_get(objects, "items") : names;
    *question = (struct node_question){.has_objects = has_objects};
    if (has_objects && objects->type != VALUE_OBJECT)
        return err_set(err, "Nodes is not a NodeList");
    if (list && list->type != VALUE_ARRAY)
        return err_set(err, "%s is not a list", has_objects ? "Nodes.items" : "NodeNames");
    question->nodes = arena_alloc(arena, value_count(list), sizeof *question->nodes);
    VALUE_FOR_EACH (item, list) {
        const char *name =
            has_objects ? value_get_text(value_get(item, "metadata"), "name") : item->text;
        if (!name)
            return err_set(err,
                           has_objects ? "Nodes.items[%zu] lacks metadata.name"
                                       : "NodeNames[%zu] is not a name",
                           question->node_count);
        question->nodes[question->node_count++] =
            (struct named_node){name, has_objects ? item : NULL};
    }
    return read_pod(root, &question->pod, err);
}

static struct victims_on_node read_victims(const struct value *entry, struct arena *arena)
{
    const struct value *pods = value_get_any_case(entry, "Pods");
    struct victims_on_node node = {.name = entry->key};
    node.uids.items = arena_alloc(arena, value_count(pods), sizeof *node.uids.items);
    VALUE_FOR_EACH (pod, pods) {
        const char *uid = text_or(text_of(pod, "UID"), text_of(value_get(pod, "metadata"), "uid"));
        if (uid)
            node.uids.items[node.uids.count++] = uid;
    }
    text_to_int(text_of(entry, "NumPDBViolations"), &node.broken_budgets);
    return node;
}

bool extender_read_preempt(const struct value *root, struct arena *arena,
                           struct preempt_question *question, struct err *err)
{
    const struct value *map = value_get_any_case(root, EXTENDER_VICTIMS_KEY);
    if (!value_count(map))
        map = value_get_any_case(root, "NodeNameToVictims");
    if (map && map->type != VALUE_OBJECT)
        return err_set(err, "%s is not a mapping", map->key);
    *question = (struct preempt_question){0};
    question->nodes = arena_alloc(arena, value_count(map), sizeof *question->nodes);
    VALUE_FOR_EACH (entry, map)
        question->nodes[question->node_count++] = read_victims(entry, arena);
    return read_pod(root, &question->pod, err);
}

bool extender_read_bind(const struct value *root, struct arena *arena, struct bind_order *order,
                        struct err *err)
{
    *order = (struct bind_order){
        .ns = arena_strdup(arena, text_or(text_of(root, "PodNamespace"), "default")),
        .name = arena_strdup(arena, text_of(root, "PodName")),
        .node = arena_strdup(arena, text_of(root, "Node")),
        .uid = arena_strdup(arena, text_of(root, "PodUID")),
    };
    return (order->name && order->node) ||
           err_set(err, "%s is missing", order->name ? "Node" : "PodName");
}

json_t *extender_filter_result(const char *error)
{
    return json_pack("{s:n, s:n, s:n, s:n, s:o}", "Nodes", "NodeNames", "FailedNodes",
                     "FailedAndUnresolvableNodes", "Error", json_printable(text_or(error, "")));
}

json_t *extender_gpushare_result(void)
{
    return json_pack("{s:{s:[]}, s:[], s:{}, s:s}", "Nodes", "items", "NodeNames", "FailedNodes",
                     "Error", "");
}

static json_t *open_member(json_t *object, const char *key, json_t *(*make)(void))
{
    json_t *member = json_object_get(object, key);
    if (!member || json_is_null(member))
        json_object_set_new(object, key, member = make());
    return member;
}

void extender_pass_name(json_t *result, const struct named_node *node)
{
    json_array_append_new(open_member(result, "NodeNames", json_array), json_printable(node->name));
}

void extender_pass_object(json_t *result, const struct named_node *node)
{
    json_t *items = open_member(open_member(result, "Nodes", json_object), "items", json_array);
    json_array_append_new(items, node->object ? json_from_value(node->object)
                                              : json_pack("{s:{s:o}}", "metadata", "name",
                                                          json_printable(node->name)));
}

void extender_fail(json_t *result, const struct named_node *node, const char *reason)
{
    json_object_set_new(open_member(result, "FailedNodes", json_object), node->name,
                        json_printable(reason));
}

static bool lacks_cards(enum cause cause)
{
    return cause == CAUSE_UNKNOWN_NODE || cause == CAUSE_NO_CARDS || cause == CAUSE_NO_INVENTORY ||
           cause == CAUSE_EXCLUDED;
}

/* It has no figures of the node's own, so that kube-scheduler can count the nodes that agree. */
void extender_hami_reason(const struct miss *miss, struct buf *out)
{
    static const char *const words[CAUSE_NONE] = {
        [CAUSE_RESOURCE] = "NodeInsufficientDevice",
        [CAUSE_CARD_COUNT] = "NodeInsufficientDevice",
        [CAUSE_CARD_HEALTH] = "CardNotHealth",
        [CAUSE_CARD_CORDON] = "CardCordoned",
        [CAUSE_CARD_MODE] = "CardTypeMismatch",
        [CAUSE_CARD_TYPE] = "CardTypeMismatch",
        [CAUSE_CARD_ID] = "CardUuidMismatch",
        [CAUSE_CARD_MEMORY] = "CardInsufficientMemory",
        [CAUSE_CARD_CORES] = "CardInsufficientCore",
        [CAUSE_CARD_SLOTS] = "CardTimeSlicingExhausted",
        [CAUSE_CARD_IN_USE] = "ExclusiveDeviceAllocateConflict",
        [CAUSE_CARD_NUMA] = "NumaNotFit",
        [CAUSE_CARDS_TOGETHER] = "AllocatedCardsInsufficientRequest",
        [CAUSE_NO_PARTITION] = "CardMigTopologyInfeasible",
        [CAUSE_QUOTA] = "ResourceQuotaNotFit",
    };
    if (lacks_cards(miss->cause)) {
        buf_append_text(out, "node unregistered");
        return;
    }
    if (words[miss->cause])
        buf_printf(out, "%s: ", words[miss->cause]);
    buf_append_text(out, "node ");
    miss_describe_one(miss, out);
}

void extender_gpushare_reason(const struct miss *miss, const char *node_name, struct buf *out)
{
    if (lacks_cards(miss->cause)) {
        buf_printf(out, "The node %s is not for GPU share, need skip", node_name);
    } else if (miss->request || miss->cause == CAUSE_RESOURCE) {
        buf_append_text(out, "Insufficient GPU Memory in one device");
    } else {
        buf_append_text(out, "node ");
        miss_describe_one(miss, out);
    }
}

json_t *extender_score(const char *node_name, int64_t score)
{
    return json_pack("{s:o, s:I}", "Host", json_printable(node_name), "Score", (json_int_t)score);
}

json_t *extender_victims(const struct victims_on_node *node)
{
    json_t *pods = json_array();
    for (size_t i = 0; i < node->uids.count; i++)
        json_array_append_new(pods, json_pack("{s:o}", "UID", json_printable(node->uids.items[i])));
    return json_pack("{s:o, s:I}", "Pods", pods, "NumPDBViolations",
                     (json_int_t)node->broken_budgets);
}

json_t *extender_bind_result(const char *error)
{
    return json_pack("{s:o}", "Error", json_printable(text_or(error, "")));
}

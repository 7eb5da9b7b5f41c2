#include "operator/operands.h"

#include "control/keys.h"
#include "operator/drift.h"
#include "operator/fleet.h"
#include "operator/pod_spec.h"
#include "operator/settings.h"
#include "operator/succession.h"

/* The blocks of a ClusterPolicy that an NVIDIADriver takes the place of, with their own. */
static const char *const sidecar_blocks[] = {"gds", "gdrcopy"};
static const char *const driver_blocks[WORKLOAD_COUNT] = {
    [WORKLOAD_CONTAINER] = "driver", [WORKLOAD_VGPU] = "vgpuManager"};

struct order {
    struct workshop workshop;
    const struct cached *owner;
    const struct driver_claim *claim;
    struct gpu_nodes nodes;
    struct operands operands;
};

enum api_kind operand_kind(const json_t *object)
{
    return api_kind_named(tree_text(object, "apiVersion"), tree_text(object, "kind"));
}

const struct cached *operand_live(struct round *round, const json_t *object)
{
    return round_get(round, operand_kind(object), round->settings->operands->ns,
                     tree_text(object, "metadata.name"));
}

static void sign(const struct order *order, const char *operand, json_t *object)
{
    json_t *metadata = json_open_object(object, "metadata");
    if (!api_kinds[operand_kind(object)].is_global)
        json_with(metadata, "namespace",
                  json_printable(order->workshop.round->settings->operands->ns));
    if (*order->owner->uid)
        json_with(metadata, "ownerReferences", owner_references(order->owner));
    json_with(json_open_object(metadata, "labels"), OPERAND_KEY, json_string(operand));
    json_t *digest = tree_digest(object);
    json_with(json_open_object(metadata, "annotations"), DIGEST_ANNOTATION, digest);
}

static void check_succession(struct order *order, const json_t *daemon_set)
{
    struct workshop *workshop = &order->workshop;
    const struct cached *victim =
        succession_victim(workshop->round, daemon_set, order->claim, order->nodes);
    if (victim)
        workshop_fail(workshop,
                      "priorityClassName: its pods might preempt the running driver %s, whose "
                      "class is %s. Keep that class until they have taken its place",
                      victim->name, text_or(victim->resident->priority_class, "none"));
}

/* Appends the objects of one filled operand. */
static void frame(struct order *order, const json_t *template, json_t *objects)
{
    struct workshop *workshop = &order->workshop;
    json_t *operand = template_fill(&workshop->scope, template);
    const char *pools = tree_text(operand, "pools");
    workshop_bind(workshop, "operand", operand);
    json_t *framed = workshop_part(workshop, "frame");
    for (size_t i = 0; i < json_array_size(framed); i++) {
        json_t *pod = tree_at(json_array_get(framed, i), "spec.template.spec");
        if (pod)
            pod_spec_complete(workshop, pod);
        if (pod && text_equal(pools, workload_names[WORKLOAD_CONTAINER]))
            pod_spec_stamp_driver(pod);
        if (pod && pools)
            check_succession(order, json_array_get(framed, i));
    }
    json_array_extend(objects, framed);
    json_decref(framed);
}

/* With no node to serve it is filled even so, for its faults and for the fields that it reads. */
static void frame_pools(struct order *order, const json_t *template, enum workload workload,
                        json_t *objects)
{
    struct workshop *workshop = &order->workshop;
    bool by_kernel = workload == WORKLOAD_CONTAINER &&
                     json_is_true(scope_get(&workshop->scope, "driver.usePrecompiled"));
    json_t *pools =
        fleet_pools(order->nodes, (struct pool_query){workload, order->claim, by_kernel},
                    &order->operands.unknown);
    json_t *discarded = json_array();
    if (!json_object_size(pools)) {
        workshop_bind(workshop, "pool", workshop_part(workshop, "anyPool"));
        frame(order, template, discarded);
    }
    const char *key;
    json_t *pool;
    json_object_foreach (pools, key, pool) {
        workshop_bind(workshop, "pool", json_incref(pool));
        frame(order, template, objects);
    }
    workshop_bind(workshop, "pool", NULL);
    json_decref(discarded);
    json_decref(pools);
}

static void make_operand(struct order *order, const char *name, const json_t *template)
{
    struct workshop *workshop = &order->workshop;
    size_t workload =
        strings_index(STRINGS_OF(workload_names), text_or(tree_text(template, "pools"), ""));
    if ((order->claim && workload != order->claim->workload) ||
        !template_applies(&workshop->scope, template))
        return;
    json_t *objects = json_array();
    if (workload < WORKLOAD_COUNT)
        frame_pools(order, template, (enum workload)workload, objects);
    else
        frame(order, template, objects);
    for (size_t i = 0; !workshop->fault && i < json_array_size(objects); i++) {
        sign(order, name, json_array_get(objects, i));
        json_array_append(order->operands.objects, json_array_get(objects, i));
    }
    if (workshop->fault)
        json_object_set_new(order->operands.held, name, json_true());
    if (workshop->fault && !order->operands.fault)
        order->operands.fault =
            arena_printf(&workshop->round->arena, "%s: %s", name, workshop->fault);
    workshop->fault = NULL;
    json_decref(objects);
}

static json_t *spec_of(struct round *round, const struct cached *object)
{
    return json_copy_object(value_get(round_read(round, object), "spec"));
}

/* The templates know one place for each field, which is the ClusterPolicy's. */
static json_t *spec_for(struct round *round, const struct gpu_policy *policy,
                        const struct driver_claim *claim)
{
    json_t *spec = spec_of(round, policy->object);
    if (!claim)
        return spec;
    json_t *own = spec_of(round, claim->object);
    for (size_t i = 0; claim->workload == WORKLOAD_CONTAINER && i < COUNT_OF(sidecar_blocks); i++) {
        json_object_set(spec, sidecar_blocks[i], json_open_object(own, sidecar_blocks[i]));
        json_object_del(own, sidecar_blocks[i]);
    }
    return json_with(spec, driver_blocks[claim->workload], own);
}

static const char *list_ignored(struct order *order)
{
    struct workshop *workshop = &order->workshop;
    const struct driver_claim *claim = order->claim;
    json_decref(workshop_part(workshop, claim ? "heededOfClaim" : "heededOfPolicy"));
    for (size_t i = 0;
         claim && claim->workload == WORKLOAD_CONTAINER && i < COUNT_OF(sidecar_blocks); i++) {
        json_t *unread = workshop->scope.unread;
        json_object_set(json_open_object(unread, "driver"), sidecar_blocks[i],
                        json_open_object(unread, sidecar_blocks[i]));
    }
    struct buf fields = {0};
    workshop_list_unread(workshop, claim ? driver_blocks[claim->workload] : NULL, &fields);
    const char *list = arena_strdup(&workshop->round->arena, buf_text(&fields));
    buf_free(&fields);
    return list;
}

struct operands operands_of(struct round *round, const struct gpu_policy *policy,
                            const struct driver_claim *claim, struct gpu_nodes nodes)
{
    struct order order = {.owner = claim ? claim->object : policy->object,
                          claim,
                          nodes,
                          .operands = {json_array(), .held = json_object()}};
    struct workshop *workshop = &order.workshop;
    workshop_init(workshop, round, spec_for(round, policy, claim));
    workshop_bind(workshop, "cluster", fleet_facts(round, nodes));
    workshop_bind(workshop, "claim", claim ? json_printable(claim->object->name) : NULL);
    workshop_bind(workshop, "pool", NULL);
    const char *name;
    const json_t *template;
    json_object_foreach (tree_at(round->settings->operands->blueprint, "operands"), name, template)
        make_operand(&order, name, template);
    order.operands.namespace_labels = workshop_part(workshop, "namespaceLabels");
    order.operands.ignored = list_ignored(&order);
    workshop_free(workshop);
    return order.operands;
}

void operands_free(struct operands *operands)
{
    json_decref(operands->objects);
    json_decref(operands->held);
    json_decref(operands->namespace_labels);
}

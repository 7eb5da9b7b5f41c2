#include "view/operator_plan.h"

#include "base/yaml_writer.h"
#include "operator/node.h"
#include "operator/rollout.h"

static void comment(struct buf *out, const char *label, const char *text)
{
    buf_printf(out, "# %s: ", label);
    buf_append_printable(out, text);
    buf_append_text(out, "\n");
}

static void show_objects(struct round *round, const json_t *objects, struct buf *out)
{
    for (size_t i = 0; i < json_array_size(objects); i++) {
        json_t *object = json_array_get(objects, i);
        const struct cached *live = operand_live(round, object);
        const char *change = rollout_is_current(round, live, object) ? "unchanged" : "changed";
        buf_printf(out, "---\n# %s\n", live ? change : "new");
        yaml_append_new(out, json_incref(object));
    }
}

/* Those that are not applies, which the objects stand for. */
static void show_deeds(struct round *round, struct buf *out)
{
    for (size_t i = 0; i < round->deeds.count; i++) {
        const struct deed *deed = &round->deeds.items[i];
        const char *kind = api_kinds[deed->api_kind].name;
        bool is_telling = deed->api_kind == API_NODE || deed->api_kind == API_NAMESPACE;
        if (deed->kind == DEED_CREATE || (deed->kind == DEED_PATCH && is_telling))
            comment(out, deed->kind == DEED_CREATE ? "create" : "patch",
                    arena_printf(&round->arena, "%s %s %s", kind, deed->name, deed->body));
        else if (deed->kind == DEED_DELETE || deed->kind == DEED_EVICT)
            comment(out, "remove", arena_printf(&round->arena, "%s %s", kind, deed->name));
    }
    round->deeds.count = 0;
}

/* Returns the first fault, or NULL. */
static const char *show_owner(struct round *round, const struct gpu_policy *policy,
                              const struct driver_claim *claim, struct buf *out)
{
    struct gpu_nodes nodes = gpu_nodes_all(round, policy);
    round->subject = claim ? claim->object : policy->object;
    const char *name = arena_printf(&round->arena, "%s %s", api_kinds[round->subject->kind].name,
                                    round->subject->name);
    struct operands operands = operands_of(round, policy, claim, nodes);
    const char *fault =
        claim ? text_or(claim->fault, claim->upgrades->fault) : policy->upgrades.fault;
    fault = text_or(fault, operands.fault);
    show_objects(round, operands.objects, out);
    rollout_operands(round, &operands, nodes);
    show_deeds(round, out);
    if (*operands.ignored)
        comment(out, "not acted on",
                arena_printf(&round->arena, "%s of %s", operands.ignored, name));
    if (operands.unknown)
        comment(out, "no driver for a node whose system is not known", operands.unknown);
    operands_free(&operands);
    return fault ? arena_printf(&round->arena, "%s: %s", name, fault) : NULL;
}

static void show_nodes(struct round *round, const struct gpu_policy *policy, struct buf *out)
{
    struct gpu_nodes nodes = gpu_nodes_all(round, policy);
    for (size_t i = 0; i < nodes.count; i++) {
        struct round own = {round->cache, round->settings, .subject = nodes.items[i].object};
        node_reconcile(&own);
        show_deeds(&own, out);
        round_free(&own);
    }
}

/* Returns the first fault, or NULL. */
static const char *show_all(struct round *round, const struct gpu_policy *policy, struct buf *out)
{
    if (policy->fault)
        return arena_printf(&round->arena, "ClusterPolicy %s: %s", policy->object->name,
                            policy->fault);
    const char *fault = show_owner(round, policy, NULL, out);
    for (size_t i = 0; i < policy->claim_count; i++) {
        const struct driver_claim *claim = &policy->claims[i];
        const char *own =
            claim_is_heeded(policy, claim) ? show_owner(round, policy, claim, out) : NULL;
        fault = text_or(fault, own);
    }
    show_nodes(round, policy, out);
    return fault;
}

bool operator_plan(const struct cache *cache, const struct control_settings *settings,
                   struct buf *out, struct err *err)
{
    struct round round = {cache, .settings = settings};
    const struct gpu_policy *policy = gpu_policy_read(&round);
    const char *fault = policy ? show_all(&round, policy, out) : "there is no ClusterPolicy";
    bool ok = !fault || err_set(err, "%s", fault);
    round_free(&round);
    return ok;
}

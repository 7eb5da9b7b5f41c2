#include "operator/policy.h"

#include <string.h>

#include "base/number.h"
#include "dialect/selector_text.h"
#include "dialect/selectors.h"
#include "operator/settings.h"

#define REMOVAL_DEFAULT_S 300
#define UNAVAILABLE_DEFAULT "25%"
#define LABEL_VALUE_BYTES 63

const char *const workload_names[WORKLOAD_COUNT] = {
    [WORKLOAD_CONTAINER] = "container",
    [WORKLOAD_PASSTHROUGH] = "vm-passthrough",
    [WORKLOAD_VGPU] = "vm-vgpu",
};

/* Reads one object into the round's arena. */
static struct decoder begin(struct round *round, const struct value *root)
{
    return (struct decoder){root, .arena = round->arena};
}

static const char *finish(struct round *round, struct decoder *decoder)
{
    round->arena = decoder->arena;
    buf_free(&decoder->fingerprint);
    return decoder->fault;
}

static bool read_switch(struct decoder *decoder, const struct value *parent, const char *key,
                        bool fallback)
{
    return value_get(parent, key) ? read_bool(decoder, parent, key) : fallback;
}

static struct removal_rules read_removal(struct decoder *decoder, const struct value *parent,
                                         const char *field, int64_t default_s)
{
    const struct value *block = value_get(parent, field);
    struct removal_rules rules = {
        field,
        .timeout_ms = read_count_or(decoder, block, "timeoutSeconds", default_s) * SECOND_MS,
        .takes_unowned = read_bool(decoder, block, "force"),
        .takes_empty_dirs = read_bool(decoder, block, "deleteEmptyDir"),
    };
    struct err err;
    if (!selector_parse(read_text(decoder, block, "podSelector", ""), &decoder->arena,
                        &rules.selector, &err))
        DECODER_REFUSE(decoder, value_get(block, "podSelector"), "is not a label selector");
    return rules;
}

static void read_unavailable(struct decoder *decoder, const struct value *block,
                             struct upgrade_rules *rules)
{
    char *text = mem_strdup(text_or(value_get_text(block, "maxUnavailable"), UNAVAILABLE_DEFAULT));
    rules->is_percentage = text_ends_with(text, "%");
    text[strlen(text) - rules->is_percentage] = '\0';
    if (!text_to_int(text, &rules->unavailable_max) || rules->unavailable_max < 0 ||
        rules->unavailable_max > INT32_MAX) {
        rules->unavailable_max = 0;
        DECODER_REFUSE(decoder, value_get(block, "maxUnavailable"),
                       "is neither a count nor a percentage");
    }
    free(text);
}

static struct upgrade_rules read_upgrades(struct round *round, const struct value *root,
                                          const struct value *block, bool is_automatic)
{
    struct decoder decoder = begin(round, root);
    struct upgrade_rules rules = {0};
    rules.is_automatic = read_switch(&decoder, block, "autoUpgrade", is_automatic);
    rules.parallel_max = read_count_or(&decoder, block, "maxParallelUpgrades", 1);
    read_unavailable(&decoder, block, &rules);
    rules.drains = read_bool(&decoder, value_get(block, "drain"), "enable");
    rules.waiting = read_removal(&decoder, block, "waitForCompletion", 0);
    rules.deletion = read_removal(&decoder, block, "podDeletion", REMOVAL_DEFAULT_S);
    rules.drain = read_removal(&decoder, block, "drain", REMOVAL_DEFAULT_S);
    rules.fault = finish(round, &decoder);
    return rules;
}

static struct driver_claim read_claim(struct round *round, const struct gpu_policy *policy,
                                      const struct cached *object)
{
    const struct value *root = round_read(round, object);
    const struct value *spec = value_get(root, "spec");
    bool is_for_vms = text_equal(value_get_text(spec, "driverType"), "vgpu-host-manager");
    struct driver_claim claim = {object,
                                 .workload = is_for_vms ? WORKLOAD_VGPU : WORKLOAD_CONTAINER,
                                 .upgrades = &policy->upgrades};
    struct decoder decoder = begin(round, root);
    claim.is_default = read_bool(&decoder, spec, "default");
    claim.labels = read_required_labels(&decoder, spec, "nodeSelector");
    claim.affinity = read_node_selector(&decoder, value_get(spec, "nodeAffinity"),
                                        "requiredDuringSchedulingIgnoredDuringExecution");
    if (strlen(object->name) > LABEL_VALUE_BYTES)
        decoder_fault(&decoder, "metadata.name: it is too long for a label of its nodes");
    claim.fault = finish(round, &decoder);
    if (value_get(spec, "upgradePolicy")) {
        struct upgrade_rules own =
            read_upgrades(round, root, value_get(spec, "upgradePolicy"), true);
        claim.upgrades = arena_copy(&round->arena, &own, 1, sizeof own);
    }
    return claim;
}

static void read_claims(struct round *round, struct gpu_policy *policy)
{
    const struct cached *const *objects = round_find(round, API_NVIDIA_DRIVER, BY_INDEX, INDEX_ALL);
    while (objects[policy->claim_count])
        policy->claim_count++;
    policy->claims = arena_alloc(&round->arena, policy->claim_count, sizeof *policy->claims);
    for (size_t i = 0; i < policy->claim_count; i++)
        policy->claims[i] = read_claim(round, policy, objects[i]);
}

static void read_switches(struct decoder *decoder, const struct value *spec,
                          struct gpu_policy *policy)
{
    const struct value *sandboxes = value_get(spec, "sandboxWorkloads");
    const struct value *mig = value_get(spec, "migManager");
    const struct value *driver = value_get(spec, "driver");
    size_t usual = strings_index(STRINGS_OF(workload_names),
                                 read_text(decoder, sandboxes, "defaultWorkload", ""));
    policy->has_sandboxes = read_bool(decoder, sandboxes, "enabled");
    policy->is_kata = text_equal(value_get_text(sandboxes, "mode"), "kata");
    if (policy->has_sandboxes && usual < WORKLOAD_COUNT)
        policy->usual_workload = (enum workload)usual;
    policy->presets_mig = read_switch(decoder, mig, "enabled", true) &&
                          *read_text(decoder, value_get(mig, "config"), "default", "all-disabled");
    policy->installs_driver = read_switch(decoder, driver, "enabled", true);
    policy->uses_claims = read_bool(decoder, driver, "useNvidiaDriverCRD");
    policy->installs_vgpu_manager =
        policy->uses_claims || read_bool(decoder, value_get(spec, "vgpuManager"), "enabled");
}

/* Operands in a second namespace would give each node a second driver. */
static const char *check_namespace(struct round *round, const struct value *root)
{
    const char *own = round->settings->operands->ns;
    const char *shown = value_get_text(value_get(root, "status"), "namespace");
    if (text_empty(shown) || text_equal(shown, own))
        return NULL;
    return arena_printf(&round->arena,
                        "status.namespace: its operands are in %s, but the operator's are for %s. "
                        "Change --namespace, or delete the ClusterPolicy and make it anew",
                        text_excerpt(shown).text, own);
}

const struct gpu_policy *gpu_policy_read(struct round *round)
{
    const struct cached *object = *round_find(round, API_CLUSTER_POLICY, BY_INDEX, INDEX_ALL);
    if (!object)
        return NULL;
    const struct value *root = round_read(round, object);
    const struct value *spec = value_get(root, "spec");
    struct gpu_policy *policy = arena_alloc(&round->arena, 1, sizeof *policy);
    policy->object = object;
    policy->fault = check_namespace(round, root);
    struct decoder decoder = begin(round, root);
    read_switches(&decoder, spec, policy);
    finish(round, &decoder); /* Either schema of the kind allows only the right types. */
    policy->upgrades =
        read_upgrades(round, root, value_get(value_get(spec, "driver"), "upgradePolicy"), false);
    if (policy->uses_claims)
        read_claims(round, policy);
    return policy;
}

const struct driver_claim *claim_named(const struct gpu_policy *policy, const char *name)
{
    for (size_t i = 0; i < policy->claim_count; i++) {
        if (text_equal(policy->claims[i].object->name, name))
            return &policy->claims[i];
    }
    return NULL;
}

#include "operator/fleet.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "dialect/nfd.h"
#include "operator/settings.h"

#define POOL_NAME_LETTERS 140

bool fleet_has_gpus(struct gpu_nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        if (nodes.items[i].has_gpus)
            return true;
    }
    return false;
}

bool fleet_has_features(struct gpu_nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        if (node_has_features(&nodes.items[i]))
            return true;
    }
    return false;
}

const char *fleet_first_silent(struct gpu_nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        if (!node_has_features(&nodes.items[i]))
            return nodes.items[i].object->name;
    }
    return NULL;
}

/* If every node has labels from elsewhere, an administrator keeps them, or an NFD that leaves no
 * mark. */
static bool needs_detector(struct gpu_nodes nodes)
{
    bool has_detected = false;
    for (size_t i = 0; i < nodes.count; i++) {
        if (nodes.items[i].object->node->has_nfd)
            return false;
        has_detected |= node_label(&nodes.items[i], DETECTED_LABEL) != NULL;
    }
    return has_detected || fleet_first_silent(nodes);
}

/* One toolkit serves all nodes, so where they differ, the first of these counts. */
static const char *runtime_of(struct gpu_nodes nodes)
{
    static const char *const runtimes[][2] = {
        {"containerd:", "containerd"}, {"cri-o:", "crio"}, {"docker:", "docker"}};
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        for (const struct gpu_node *node = nodes.items; node < nodes.items + nodes.count; node++) {
            if (node->has_gpus && text_starts_with(node->object->node->runtime, runtimes[i][0]))
                return runtimes[i][1];
        }
    }
    return NULL;
}

json_t *fleet_facts(struct round *round, struct gpu_nodes nodes)
{
    const struct operand_settings *settings = round->settings->operands;
    return json_pack("{s:o, s:o, s:s*, s:b, s:b}", "namespace", json_printable(settings->ns),
                     "ownImage", json_printable(settings->own_image), "runtime", runtime_of(nodes),
                     "needsDetector", needs_detector(nodes), "hasMonitors",
                     !round_lacks_kind(round, API_SERVICE_MONITOR));
}

/* Red Hat's kin have one image for all their minor versions. */
static json_t *tag_of(const char *os, const char *version, const char *kernel)
{
    static const char *const by_major[] = {"rhel", "rocky", "ol"};
    size_t length =
        strings_contain(STRINGS_OF(by_major), os) ? strcspn(version, ".") : strlen(version);
    return json_sprintf("%s%s%s%.*s", text_or(kernel, ""), kernel ? "-" : "", os, (int)length,
                        version);
}

/* The end of an object's name. A key that must be altered gets the digest, to stay unique. */
static json_t *name_of(const char *key, const char *digest)
{
    char *name = text_printf("%.*s", POOL_NAME_LETTERS, key);
    for (unsigned char *letter = (unsigned char *)name; *letter; letter++) {
        bool is_inner_dot = *letter == '.' && isalnum(letter[1]) &&
                            letter > (unsigned char *)name && isalnum(letter[-1]);
        *letter = isalnum(*letter) || is_inner_dot ? (unsigned char)tolower(*letter) : '-';
    }
    json_t *result =
        text_equal(name, key) ? json_string(name) : json_sprintf("%s-%s", name, digest);
    free(name);
    return result;
}

static json_t *pool_of(const struct gpu_node *node, const char *key, const char *kernel)
{
    const char *os = node_label(node, NFD_OS_LABEL);
    const char *version = node_label(node, NFD_OS_VERSION_LABEL);
    char *digest = text_printf("%016" PRIx64, text_hash(0, key));
    json_t *selector = json_pack("{s:s, s:s, s:s*, s:s*}", NFD_OS_LABEL, os, NFD_OS_VERSION_LABEL,
                                 version, NFD_KERNEL_LABEL, kernel, DRIVER_OWNER_LABEL,
                                 node->claim ? node->claim->object->name : NULL);
    json_t *pool =
        json_pack("{s:o, s:s, s:s, s:o, s:o}", "name", name_of(key, digest), "id", digest, "os", os,
                  "tag", tag_of(os, version, kernel), "selector", selector);
    free(digest);
    return pool;
}

/* Returns false if the node's labels do not say which it is in. */
static bool add_pool(json_t *pools, const struct gpu_node *node, bool by_kernel)
{
    const char *os = node_label(node, NFD_OS_LABEL);
    const char *version = node_label(node, NFD_OS_VERSION_LABEL);
    const char *kernel = by_kernel ? node_label(node, NFD_KERNEL_LABEL) : NULL;
    if (text_empty(os) || text_empty(version) || (by_kernel && text_empty(kernel)))
        return false;
    char *key =
        text_printf("%s%s%s%s%s%s", node->claim ? node->claim->object->name : "",
                    node->claim ? "-" : "", os, version, kernel ? "-" : "", text_or(kernel, ""));
    if (!json_object_get(pools, key))
        json_object_set_new(pools, key, pool_of(node, key, kernel));
    free(key);
    return true;
}

json_t *fleet_pools(struct gpu_nodes nodes, struct pool_query query, const char **unknown)
{
    json_t *pools = json_object();
    for (const struct gpu_node *node = nodes.items; node < nodes.items + nodes.count; node++) {
        bool is_asked_for =
            node->takes_driver && node->workload == query.workload && node->claim == query.claim;
        if (is_asked_for && !add_pool(pools, node, query.by_kernel) && !*unknown)
            *unknown = node->object->name;
    }
    return pools;
}

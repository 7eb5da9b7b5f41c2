#include "dialect/shape.h"

#include "base/vec.h"
#include "dialect/card_requests.h"
#include "dialect/disks.h"
#include "dialect/peers.h"
#include "dialect/requests.h"
#include "dialect/selectors.h"

/* Each of these is tried on every node, and a port against those of every pod there. */
#define NODE_RULE_VALUES_MAX 20000
#define HOST_PORTS_MAX 1024
#define VOLUMES_MAX 1024
#define OTHER_RESOURCES_MAX 64

/* A spread constraint applies the rules again, to find the nodes that it counts. */
static bool has_too_many_node_rules(const struct value *spec)
{
    size_t values = value_span(value_get(spec, "nodeSelector")) +
                    value_span(value_get(value_get(spec, "affinity"), "nodeAffinity")) +
                    value_span(value_get(spec, "tolerations"));
    size_t uses = 1 + value_count(value_get(spec, "topologySpreadConstraints"));
    return values * uses > NODE_RULE_VALUES_MAX;
}

static void read_node_rules(struct decoder *decoder, const struct value *spec, struct shape *shape)
{
    if (has_too_many_node_rules(spec)) {
        shape->referral = decoder_complaint(
            decoder, spec,
            "has more than %d values in its node selector, node affinity and tolerations, "
            "counted again for each spread constraint",
            NODE_RULE_VALUES_MAX);
        return;
    }
    const struct value *affinity = read_object(decoder, spec, "affinity");
    const struct value *node_affinity = read_object(decoder, affinity, "nodeAffinity");
    shape->node_labels = read_required_labels(decoder, spec, "nodeSelector");
    shape->node_affinity = read_node_selector(decoder, node_affinity, REQUIRED_RULES);
    shape->node_preferences = read_node_preferences(decoder, node_affinity, PREFERRED_RULES);
    shape->tolerations = read_tolerations(decoder, spec);
}

static bool is_vital(const struct dialect *dialect, const char *resource)
{
    static const char *usual[] = {RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_PODS,
                                  "ephemeral-storage"};
    return strings_contain(STRINGS_OF(usual), resource) || dialect_vendor_for(dialect, resource);
}

/* Each name that a tenant makes up slows the books of its node and its queues. */
static void cap_requests(struct decoder *decoder, const struct value *spec, struct shape *shape)
{
    struct resources all = shape->requests;
    size_t others = 0;
    if (all.count <= OTHER_RESOURCES_MAX)
        return;
    shape->requests.count = 0;
    for (size_t i = 0; i < all.count; i++) {
        if (is_vital(decoder->dialect, all.items[i].name) || ++others <= OTHER_RESOURCES_MAX)
            shape->requests.items[shape->requests.count++] = all.items[i];
    }
    if (others > OTHER_RESOURCES_MAX)
        shape_leave_out(
            shape, decoder_complaint(
                       decoder, spec,
                       "asks for more than %d resources besides CPU, memory, storage and cards",
                       OTHER_RESOURCES_MAX));
}

static struct host_port read_host_port(struct decoder *decoder, const struct value *value,
                                       bool host_network)
{
    struct host_port port = {.number = read_int(decoder, value, "hostPort", 0)};
    if (!port.number && host_network)
        port.number = read_int(decoder, value, "containerPort", 0);
    port.protocol = read_text(decoder, value, "protocol", "TCP");
    port.address = read_text(decoder, value, "hostIP", NULL);
    if (text_equal(port.address, "0.0.0.0"))
        port.address = NULL;
    return port;
}

static void read_host_ports(struct decoder *decoder, const struct value *spec,
                            struct containers containers, struct shape *shape)
{
    VEC(struct host_port) ports = {0};
    bool host_network = read_bool(decoder, spec, "hostNetwork");
    for (size_t i = 0; i < containers.count; i++) {
        if (containers.items[i].role != ROLE_LASTING)
            continue;
        VALUE_FOR_EACH (value, read_array(decoder, containers.items[i].value, "ports")) {
            struct host_port port = read_host_port(decoder, value, host_network);
            if (port.number > 0)
                VEC_PUSH(&ports, port);
        }
    }
    if (ports.count > HOST_PORTS_MAX) {
        shape_leave_out(
            shape, decoder_complaint(decoder, spec, "has more than %d host ports", HOST_PORTS_MAX));
        ports.count = HOST_PORTS_MAX;
    }
    shape->ports = ARENA_COPY(&decoder->arena, &ports);
    shape->port_count = ports.count;
    VEC_FREE(&ports);
}

static void refer_many_volumes(struct decoder *decoder, const struct value *spec,
                               struct shape *shape)
{
    const struct value *volumes = value_get(spec, "volumes");
    if (value_count(volumes) > VOLUMES_MAX)
        shape->referral =
            decoder_complaint(decoder, volumes, "has more than %d entries", VOLUMES_MAX);
}

/* A pod with a constraint that cannot be evaluated waits, rather than be misplaced. */
static void refer_resource_claims(struct decoder *decoder, const struct value *spec,
                                  struct shape *shape)
{
    const struct value *claims = read_array(decoder, spec, "resourceClaims");
    if (value_count(claims))
        shape->referral =
            decoder_complaint(decoder, claims,
                              "allot does not allocate DRA claims; give the pod to "
                              "kube-scheduler, with allot in extender mode if it also "
                              "needs GPU slices");
}

struct shape *shape_decode(const struct decoder *outer, const struct value *value,
                           const struct pod *pod, const char **fault)
{
    struct decoder decoder = {outer->root, .dialect = outer->dialect};
    struct shape *shape = arena_alloc(&decoder.arena, 1, sizeof *shape);
    const struct value *spec = read_object(&decoder, value, "spec");
    const struct value *status = value_get(value, "status");
    const struct value *annotations = value_get(value_get(value, "metadata"), "annotations");

    struct containers containers = read_containers(&decoder, spec, status);
    if (!containers.count)
        decoder_fault(&decoder,
                      decoder_complaint(&decoder, spec ? spec : value, "has no containers"));
    shape->container_count = containers.count;
    shape->requests = read_pod_requests(&decoder, containers, spec, status);
    cap_requests(&decoder, spec, shape);
    read_card_requests(&decoder, containers, annotations, shape);
    read_node_rules(&decoder, spec, shape);
    read_host_ports(&decoder, spec, containers, shape);
    read_inline_disks(&decoder, spec, shape);
    read_peer_rules(&decoder, spec, pod, shape);
    refer_many_volumes(&decoder, spec, shape);
    refer_resource_claims(&decoder, spec, shape);
    free(containers.items);

    *fault = decoder.fault;
    shape->key = arena_strdup(&decoder.arena, buf_text(&decoder.fingerprint));
    shape->holders = 1;
    shape->arena = decoder.arena;
    buf_free(&decoder.fingerprint);
    return shape;
}

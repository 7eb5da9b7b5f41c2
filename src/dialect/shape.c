#include "dialect/shape.h"

#include <stdlib.h>

#include "dialect/hami_request.h"
#include "dialect/hami_wishes.h"
#include "dialect/requests.h"
#include "dialect/selectors.h"
#include "dialect/unsupported.h"

static void read_node_rules(struct decoder *decoder, const struct value *spec, struct shape *shape)
{
    const struct value *affinity = read_object(decoder, spec, "affinity");
    const struct value *node_affinity = read_object(decoder, affinity, "nodeAffinity");
    shape->node_labels = read_required_labels(decoder, spec, "nodeSelector");
    shape->node_affinity = read_node_selector(decoder, node_affinity,
                                              "requiredDuringSchedulingIgnoredDuringExecution");
    shape->tolerations = read_tolerations(decoder, spec);
}

struct shape *shape_decode(const struct value *root, const struct value *pod, const char **fault)
{
    struct decoder decoder = {.root = root};
    struct shape *shape = arena_alloc(&decoder.arena, 1, sizeof *shape);
    const struct value *spec = read_object(&decoder, pod, "spec");
    const struct value *status = value_get(pod, "status");
    const struct value *annotations = value_get(value_get(pod, "metadata"), "annotations");

    struct containers containers = read_containers(&decoder, spec, status);
    if (!containers.count)
        decoder_fault(&decoder,
                      decoder_complaint(&decoder, spec ? spec : pod, "has no containers"));
    shape->container_count = containers.count;
    shape->requests = read_pod_requests(&decoder, containers, spec, status);
    hami_read_requests(&decoder, &nvidia, containers, shape);
    hami_read_wishes(&decoder, &nvidia, annotations, shape);
    read_node_rules(&decoder, spec, shape);
    refuse_unsupported(&decoder, spec, containers, shape);
    free(containers.items);

    *fault = decoder.fault;
    shape->key = arena_strdup(&decoder.arena, buf_text(&decoder.fingerprint));
    shape->holders = 1;
    shape->arena = decoder.arena;
    buf_free(&decoder.fingerprint);
    return shape;
}

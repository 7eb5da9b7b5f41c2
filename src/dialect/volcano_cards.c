#include "dialect/volcano_cards.h"

#include "base/number.h"
#include "dialect/hami_record.h"
#include "dialect/hami_request.h"

#define GROUP_POLICY_ANNOTATION "volcano.sh/vgpu-podgroup-policy"
#define TURN_ANNOTATION "volcano.sh/vgpu-time"
#define INDEX_ANNOTATION "volcano.sh/gpu-index"
#define UNHEALTHY_ANNOTATION "volcano.sh/gpu-unhealthy-ids"
#define TURN_AHEAD_MAX_S 3600 /* Bounds what an edited annotation does to later pods. */

struct card_requests vgpu_read_requests(struct decoder *decoder, const struct vendor *vendor,
                                        struct containers containers,
                                        const struct value *annotations, struct shape *shape)
{
    struct card_requests requests =
        hami_read_requests(decoder, vendor, containers, annotations, shape);
    for (struct card_request *request = requests.items; request < requests.items + requests.count;
         request++) {
        request->plain = false; /* Nodes count slots of these, never cards. */
        if (request->listed_as_init)
            shape_refuse(
                shape, WAIT_UNSUPPORTED,
                decoder_complaint(decoder, containers.items[request->position].value,
                                  "asks for %s, which Volcano's plugin gives to no init container",
                                  vendor->family.resource));
    }
    const char *policy = peek_text(decoder, value_get(annotations, GROUP_POLICY_ANNOTATION));
    shape->card_filter.apart = text_equal(policy, "spread");
    return requests;
}

/* It is HAMi's record without the containers that have no card, and with no last semicolon. */
static json_t *vgpu_record(const struct pod *pod)
{
    struct arena arena = {0};
    struct buf text = {0};
    hami_record_format(pod, &text);
    struct strings containers = text_split(&arena, buf_text(&text), ';');
    buf_truncate(&text, 0);
    for (size_t i = 0; i < containers.count; i++) {
        if (!*containers.items[i])
            continue;
        buf_separate(&text, ";");
        buf_append_text(&text, containers.items[i]);
    }
    json_t *record = json_printable(buf_text(&text));
    buf_free(&text);
    arena_free(&arena);
    return record;
}

/* Once the plugin has picked the pod, it writes a number that is too large to read. */
void vgpu_read_turn(struct decoder *decoder, const struct value *annotations, struct pod *pod)
{
    int64_t turn_unix_s;
    if (text_to_int(peek_text(decoder, value_get(annotations, TURN_ANNOTATION)), &turn_unix_s))
        pod->turn_unix_s = turn_unix_s;
}

/*
 * The kubelet asks for pods in the order of their binds, and the plugin answers for the one with
 * the lowest time. That counts whole seconds, so in a burst it must run ahead of the clock.
 */
static int64_t next_turn(const struct node *node, int64_t unix_s)
{
    int64_t next = unix_s;
    LIST_FOR_EACH (link, &node->pods) {
        int64_t taken = pod_on_node(link)->turn_unix_s;
        if (taken >= next && taken < unix_s + TURN_AHEAD_MAX_S)
            next = taken + 1;
    }
    return next;
}

void vgpu_write_record(const struct pod *pod, int64_t unix_s, json_t *annotations)
{
    json_object_set_new(annotations, VGPU_RECORD_ANNOTATION, vgpu_record(pod));
    json_object_set_new(annotations, VGPU_PLUGIN_ANNOTATION, vgpu_record(pod));
    json_object_set_new(annotations, "volcano.sh/vgpu-node", json_printable(pod->node->name));
    json_object_set_new(annotations, TURN_ANNOTATION, json_decimal(next_turn(pod->node, unix_s)));
    json_object_set_new(annotations, "volcano.sh/bind-time", json_decimal(unix_s));
    json_object_set_new(annotations, VGPU_PHASE_ANNOTATION, json_string("allocating"));
}

void gpu_index_mark_cards(struct decoder *decoder, const struct value *annotations,
                          struct card_list *list, const struct stock *stock)
{
    const char *text = peek_text(decoder, value_get(annotations, UNHEALTHY_ANNOTATION));
    struct strings unhealthy = text_split_list(&decoder->arena, text);
    for (size_t i = stock->first; i < list->count; i++)
        list->items[i].card.healthy = !strings_contain(unhealthy, list->items[i].card.id);
}

/* The most that the containers ask at one time. `request` is named after the first that asks. */
static int64_t read_peak(struct decoder *decoder, struct containers containers,
                         const char *resource, struct card_request *request)
{
    struct peak peak = {0};
    for (size_t i = 0; i < containers.count; i++) {
        const struct container *container = &containers.items[i];
        int64_t amount =
            read_quantity(decoder, container_resource(container, resource), IN_UNITS).amount;
        peak_add(&peak, container->role, (struct share){.slots = min64(amount, CARD_AMOUNT_MAX)});
        if (amount && !request->container) {
            request->container = container->name;
            request->position = i;
        }
    }
    return min64(peak.most.slots, CARD_AMOUNT_MAX);
}

struct card_requests gpu_index_read_requests(struct decoder *decoder, const struct vendor *vendor,
                                             struct containers containers, struct shape *shape)
{
    struct card_request request = {.role = ROLE_LASTING};
    int64_t cards = read_peak(decoder, containers, vendor->family.resource, &request);
    int64_t memory = read_peak(decoder, containers, vendor->memory, &request);
    if (!request.container)
        return (struct card_requests){0};
    if (cards && memory)
        shape_refuse(
            shape, WAIT_INVALID,
            arena_printf(
                &decoder->arena,
                "it asks for both %s, which is whole cards, and %s, which is a part of one",
                vendor->family.resource, vendor->memory));
    request.plain = cards > 0;
    request.count = request.plain ? cards : 1;
    request.cores = request.plain ? WHOLE_PERCENT : 0; /* Which keeps all others off. */
    request.memory_mib = request.plain ? 0 : memory;
    return (struct card_requests){arena_copy(&decoder->arena, &request, 1, sizeof request), 1};
}

/* The record names no amounts, so the request gives them. */
void gpu_index_read_record(struct decoder *decoder, const struct value *annotations,
                           struct pod *pod)
{
    const struct value *annotation = value_get(annotations, INDEX_ANNOTATION);
    const struct card_request *request = &pod->shape->cards.items[0];
    struct strings indexes = text_split_list(&decoder->arena, peek_text(decoder, annotation));
    if (!indexes.count)
        return;
    struct grants grants = {arena_alloc(&decoder->arena, indexes.count, sizeof *grants.items), 0};
    for (int64_t index; grants.count < indexes.count &&
                        text_to_int(indexes.items[grants.count], &index) && index >= 0;) {
        grants.items[grants.count++] = (struct grant){
            .card_id = arena_printf(&decoder->arena, "%jd", (intmax_t)index),
            .memory_mib = request->memory_mib,
            .cores = request->cores,
        };
    }
    if (grants.count == indexes.count && (int64_t)grants.count == request->count &&
        grants.count <= NODE_CARDS_MAX)
        pod->holding = holding_make(&decoder->arena, pod->shape->cards, grants);
    else
        pod->record_fault = decoder_complaint(
            decoder, annotation, "is not a list of %jd cards' indexes", (intmax_t)request->count);
}

void gpu_index_write_record(const struct pod *pod, int64_t unix_ns, json_t *annotations)
{
    struct buf indexes = {0};
    for (size_t i = 0; i < pod->holding.grants.count; i++) {
        buf_separate(&indexes, ",");
        buf_append_text(&indexes, pod->holding.grants.items[i].card_id);
    }
    json_object_set_new(annotations, INDEX_ANNOTATION, json_string(buf_text(&indexes)));
    json_object_set_new(annotations, "volcano.sh/predicate-time", json_decimal(unix_ns));
    buf_free(&indexes);
}

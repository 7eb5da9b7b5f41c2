#include "sched/miss.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"

static const char *const phrases[CAUSE_NONE] = {
    [CAUSE_UNKNOWN_NODE] = "are not known",
    [CAUSE_MALFORMED_NODE] = "are malformed",
    [CAUSE_SET_ASIDE] = "are left out by --node-selector",
    [CAUSE_TOO_FAR] = "are outside the domain that came nearest",
    [CAUSE_NODE_GROUP] = "are outside the node groups of queue ",
    [CAUSE_QUEUE] = "have only cards that would exceed the limits of queue ",
    [CAUSE_NODE_SELECTOR] = "do not match the node selector",
    [CAUSE_NODE_AFFINITY] = "do not match the node affinity",
    [CAUSE_DISK_IN_USE] = "have a pod that uses volume ",
    [CAUSE_TOPOLOGY_KEY] = "do not have the topology label ",
    [CAUSE_POD_AFFINITY] = "do not meet the pod affinity by ",
    [CAUSE_POD_ANTI_AFFINITY] = "do not meet the pod anti-affinity by ",
    [CAUSE_OTHERS_ANTI_AFFINITY] = "are ruled out by the pod anti-affinity of a placed pod",
    [CAUSE_SPREAD] = "do not keep the spread over ",
    [CAUSE_CLAIM_TAKEN] = "are no help while another pod has volume claim ",
    [CAUSE_VOLUME_ELSEWHERE] = "are out of reach of the volume of claim ",
    [CAUSE_NO_VOLUME] = "have no volume, and can get none, for claim ",
    [CAUSE_STORAGE_CAPACITY] = "have too little storage left for the volume of claim ",
    [CAUSE_ATTACH_LIMIT] = "are at their limit of attached volumes for ",
    [CAUSE_NO_CARDS] = "have no GPUs",
    [CAUSE_NO_INVENTORY] = "have no card inventory, which slices and card filters need",
    [CAUSE_EXCLUDED] = "are left out by --node-label-selector",
    [CAUSE_UNREADABLE_INVENTORY] = "have an unreadable card inventory",
    [CAUSE_UNREADABLE_RECORD] = "have a pod with an unreadable card record",
    [CAUSE_CARDS_TOGETHER] = "have cards for each container, but not for all at once",
    [CAUSE_NO_PARTITION] = "have too few free MIG partitions of that size",
    [CAUSE_SEARCH_TOO_LONG] = "have too many ways to try for so many GPU containers",
    [CAUSE_QUOTA] = "have only cards that would exceed the namespace's quota",
};

/* A card test reads "no <before>card<after>", or "fewer than 2 <before>cards<after>". */
static const struct {
    const char *before, *after;
} card_phrases[CAUSE_NONE] = {
    [CAUSE_CARD_COUNT] = {"", ""},
    [CAUSE_CARD_HEALTH] = {"healthy ", ""},
    [CAUSE_CARD_CORDON] = {"uncordoned ", ""},
    [CAUSE_CARD_MODE] = {"", " in a usable sharing mode"},
    [CAUSE_CARD_TYPE] = {"", " of a wanted type"},
    [CAUSE_CARD_ID] = {"", " with a wanted UUID"},
    [CAUSE_CARD_OF_GANG] = {"", " without a pod of the same group"},
    [CAUSE_CARD_MEMORY] = {"", " with "},
    [CAUSE_CARD_CORES] = {"", " with "},
    [CAUSE_CARD_SLOTS] = {"", " with a free slot"},
    [CAUSE_CARD_SIZE] = {"", " whose tenants are of this size"},
    [CAUSE_CARD_IN_USE] = {"unused ", ""},
    [CAUSE_CARD_NUMA] = {"fitting ", " on one NUMA node"},
};

static void describe_taint(const struct taint *taint, struct buf *out)
{
    if (text_equal(taint->key, TAINT_CORDONED))
        buf_append_text(out, "are cordoned");
    else if (text_equal(taint->key, TAINT_NOT_READY) || text_equal(taint->key, TAINT_UNREACHABLE))
        buf_append_text(out, "are not ready");
    else
        buf_printf(out, "are tainted %s%s%s:%s", taint->key, *taint->value ? "=" : "", taint->value,
                   effect_names[taint->effect]);
}

static void describe_resource(const struct resource *resource, struct buf *out)
{
    if (text_equal(resource->name, RESOURCE_PODS)) {
        buf_append_text(out, "have no room for more pods");
        return;
    }
    buf_append_text(out, "have less than ");
    resource_format(out, resource->name, resource->amount);
    buf_printf(out, " %s free", resource->name);
}

static void describe_card_test(const struct miss *miss, struct buf *out)
{
    const struct card_request *request = miss->request;
    enum cause cause = miss->cause;
    const char *before = card_phrases[cause].before;
    const char *after = card_phrases[cause].after;
    if (request->count == 1)
        buf_printf(out, "have no %scard%s", before, after);
    else
        buf_printf(out, "have fewer than %" PRId64 " %scards%s", request->count, before, after);

    if (cause == CAUSE_CARD_MEMORY && request->memory_mib)
        buf_printf(out, "%" PRId64 " %s free", request->memory_mib, miss->subject);
    else if (cause == CAUSE_CARD_MEMORY)
        buf_printf(out, "%" PRId64 "%% of memory free", request->memory_percent);
    else if (cause == CAUSE_CARD_CORES && request->cores)
        buf_printf(out, "%" PRId64 "%% of cores free", request->cores);
    else if (cause == CAUSE_CARD_CORES)
        buf_append_text(out, "any cores free");
}

void miss_describe(const struct miss *miss, struct buf *out)
{
    if (miss->cause == CAUSE_TAINT)
        describe_taint(miss->taint, out);
    else if (miss->cause == CAUSE_RESOURCE)
        describe_resource(miss->resource, out);
    else if (miss->cause == CAUSE_HOST_PORT)
        buf_printf(out, "have host port %" PRId64 "/%s in use", miss->port->number,
                   miss->port->protocol);
    else if (miss->request)
        describe_card_test(miss, out);
    else
        buf_printf(out, "%s%s", phrases[miss->cause], text_or(miss->subject, ""));
}

void miss_describe_one(const struct miss *miss, struct buf *out)
{
    /* Every phrase starts with one of these. */
    static const struct {
        const char *plural, *singular;
    } verbs[] = {{"have ", "has "}, {"are ", "is "}, {"do ", "does "}};
    struct buf phrase = {0};
    miss_describe(miss, &phrase);
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (text_starts_with(phrase.bytes, verbs[i].plural))
            buf_printf(out, "%s%s", verbs[i].singular, phrase.bytes + strlen(verbs[i].plural));
    }
    buf_free(&phrase);
}

static void describe_nearest_resource(const struct miss *miss, struct buf *out)
{
    const char *name = miss->resource->name;
    if (text_equal(name, RESOURCE_PODS))
        return;
    buf_append_text(out, miss->nearest < 0 ? "short by " : "largest ");
    resource_format(out, name, imaxabs(miss->nearest));
}

static void describe_nearest_card(const struct miss *miss, struct buf *out)
{
    if (miss->request->count > 1)
        buf_printf(out, "at most %" PRId64, miss->nearest);
    else if (miss->cause == CAUSE_CARD_MEMORY)
        buf_printf(out, "largest %" PRId64 "%s", max64(0, miss->nearest),
                   miss->request->memory_mib ? "" : " MiB");
    else if (miss->cause == CAUSE_CARD_CORES && miss->request->cores)
        buf_printf(out, "largest %" PRId64 "%%", max64(0, miss->nearest));
}

void miss_describe_nearest(const struct miss *miss, const struct node *node, struct buf *out)
{
    if (miss->cause == CAUSE_RESOURCE) {
        describe_nearest_resource(miss, out);
    } else if (miss->request) {
        describe_nearest_card(miss, out);
    } else if (miss->cause == CAUSE_MALFORMED_NODE || miss->cause == CAUSE_UNREADABLE_INVENTORY) {
        buf_printf(out, "see node %s", node->name);
    } else if (miss->cause == CAUSE_UNREADABLE_RECORD) {
        const struct pod *pod = node_unrecorded_pod(node);
        buf_printf(out, "%s/%s on %s", pod->object.ns, pod->object.name, node->name);
    }
}

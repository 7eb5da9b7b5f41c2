/*
 * For each resource a pod takes the most that its containers need at any one time, replaced by
 * the pod-level request if there is one, plus the overhead of its runtime.
 */
#include "dialect/requests.h"

#include <string.h>

#include "base/map.h"
#include "base/number.h"
#include "base/vec.h"

struct total {
    const char *name; /* Borrowed from the document. */
    int64_t lasting;  /* Of the containers so far that keep running. */
    int64_t most;
    int64_t own;         /* The present container's. */
    size_t own_read_for; /* Which container that is, counting from 1. */
};

struct totals {
    struct decoder *decoder;
    struct arena scratch;
    struct map by_name;
    VEC(struct total *) all;
    VEC(struct total *) named; /* By the present container. */
    size_t container;
};

static struct total *total_of(struct totals *totals, const char *name)
{
    struct total *total = map_get(&totals->by_name, name);
    if (!total) {
        total = arena_alloc(&totals->scratch, 1, sizeof *total);
        total->name = name;
        map_put(&totals->by_name, name, total);
        VEC_PUSH(&totals->all, total);
    }
    return total;
}

static int64_t amount_of(struct totals *totals, const struct value *member)
{
    return read_quantity(totals->decoder, member, resource_unit(member->key)).amount;
}

enum merging {
    TAKE_LARGER,
    FILL_GAPS,
};

static void merge_into_container(struct totals *totals, const struct value *resources,
                                 enum merging merging)
{
    if (!value_is(resources, VALUE_OBJECT))
        return;
    VALUE_FOR_EACH (member, resources) {
        struct total *total = total_of(totals, member->key);
        int64_t amount = amount_of(totals, member);
        if (total->own_read_for != totals->container) {
            total->own_read_for = totals->container;
            total->own = amount;
            VEC_PUSH(&totals->named, total);
        } else if (merging == TAKE_LARGER) {
            total->own = max64(total->own, amount);
        }
    }
}

/* During a resize a container counts as the larger of its old and new size. */
static void add_container(struct totals *totals, const struct container *container,
                          bool resize_infeasible)
{
    const struct value *in_force =
        container->role == ROLE_LASTING ? value_get(container->status, "resources") : NULL;
    totals->container++;
    totals->named.count = 0;
    if (!in_force || !resize_infeasible) {
        merge_into_container(totals, container->requests, TAKE_LARGER);
        /* The API server fills in requests from limits, but a manifest has not been there yet. */
        merge_into_container(totals, container->limits, FILL_GAPS);
    }
    if (in_force) {
        merge_into_container(totals, value_get(in_force, "requests"), TAKE_LARGER);
        merge_into_container(totals, value_get(container->status, "allocatedResources"),
                             TAKE_LARGER);
    }
    for (size_t i = 0; i < totals->named.count; i++) {
        struct total *total = totals->named.items[i];
        int64_t running = add64(total->lasting, total->own);
        if (container->role == ROLE_LASTING)
            total->lasting = running;
        total->most = max64(total->most, running);
    }
}

static bool is_resize_infeasible(const struct value *status)
{
    const struct value *pending =
        value_find(value_get(status, "conditions"), "type", "PodResizePending");
    /* Before Kubernetes 1.33 it was a field of its own. */
    return text_equal(value_get_text(pending, "reason"), "Infeasible") ||
           text_equal(value_get_text(status, "resize"), "Infeasible");
}

static bool allowed_at_pod_level(const char *name)
{
    return text_equal(name, RESOURCE_CPU) || text_equal(name, RESOURCE_MEMORY) ||
           text_starts_with(name, RESOURCE_HUGEPAGES_PREFIX);
}

static void apply_pod_level(struct totals *totals, const struct value *spec)
{
    const struct value *resources = read_object(totals->decoder, spec, "resources");
    VALUE_FOR_EACH (limit, read_object(totals->decoder, resources, "limits")) {
        /* As the API server fills in: the containers' sum if they name it, else the limit. */
        bool unnamed = !map_get(&totals->by_name, limit->key);
        if (allowed_at_pod_level(limit->key) &&
            (unnamed || text_starts_with(limit->key, RESOURCE_HUGEPAGES_PREFIX)))
            total_of(totals, limit->key)->most = amount_of(totals, limit);
    }
    VALUE_FOR_EACH (request, read_object(totals->decoder, resources, "requests")) {
        if (allowed_at_pod_level(request->key))
            total_of(totals, request->key)->most = amount_of(totals, request);
    }
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct total *const *)a)->name, (*(struct total *const *)b)->name);
}

static struct resources collect(struct totals *totals)
{
    struct decoder *decoder = totals->decoder;
    struct resources requests = {0};
    requests.items = arena_alloc(&decoder->arena, totals->all.count, sizeof *requests.items);
    VEC_SORT(&totals->all, compare_names);
    for (size_t i = 0; i < totals->all.count; i++) {
        const struct total *total = totals->all.items[i];
        if (!total->most || dialect_describes_slice(decoder->dialect, total->name))
            continue;
        requests.items[requests.count++] =
            (struct resource){arena_strdup(&decoder->arena, total->name), total->most};
        decoder_note(decoder, total->name);
        decoder_note_number(decoder, total->most);
    }
    decoder_note(decoder, NULL);
    return requests;
}

struct resources read_pod_requests(struct decoder *decoder, struct containers containers,
                                   const struct value *spec, const struct value *status)
{
    struct totals totals = {.decoder = decoder};
    size_t fingerprint_length = decoder->fingerprint.length;
    bool resize_infeasible = is_resize_infeasible(status);
    for (size_t i = 0; i < containers.count; i++)
        add_container(&totals, &containers.items[i], resize_infeasible);
    apply_pod_level(&totals, spec);
    VALUE_FOR_EACH (overhead, read_object(decoder, spec, "overhead")) {
        struct total *total = total_of(&totals, overhead->key);
        total->most = add64(total->most, amount_of(&totals, overhead));
    }
    total_of(&totals, RESOURCE_PODS)->most = 1;

    /* Only the result matters, so a pod keeps its shape when its status comes to repeat it. */
    buf_truncate(&decoder->fingerprint, fingerprint_length);
    decoder_note(decoder, decoder->fault);
    struct resources requests = collect(&totals);

    VEC_FREE(&totals.all);
    VEC_FREE(&totals.named);
    map_free(&totals.by_name);
    arena_free(&totals.scratch);
    return requests;
}

#include "daemon/fence.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/number.h"
#include "dialect/writes.h"

#define MARK_WAIT_MS (10 * SECOND_MS)

void fence_begin(struct fence *fence, struct actions *actions, const char *identity, bool must_void,
                 bool covers_guests)
{
    *fence = (struct fence){actions, FENCE_PROVING, must_void, .covers_guests = covers_guests};
    fence->token =
        arena_printf(&fence->arena, "%s/%016" PRIx64, identity, rng_next(&actions->platform->rng));
    fence->began_ms = platform_now_ms(actions->platform);
}

void fence_free(struct fence *fence)
{
    arena_free(&fence->arena);
    free(fence->probe_uid);
    map_free(&fence->by_uid);
    VEC_FREE(&fence->pending);
    *fence = (struct fence){0};
}

/* A bind could be on its way for such a pod. */
static bool is_subject(const struct fence *fence, const struct pod *pod)
{
    return pod_awaits_node(pod) && (sched_claims(fence->actions->sched, pod) ||
                                    (fence->covers_guests && pod->shape->family));
}

void fence_observe(struct fence *fence, const struct value *value, const struct pod *pod)
{
    if (!fence->token || fence->proven)
        return;
    const struct value *annotations = value_get(value_get(value, "metadata"), "annotations");
    fence->lacks_subject &= !is_subject(fence, pod);
    fence->proven = text_equal(value_get_text(annotations, FENCE_ANNOTATION), fence->token);
    if (fence->proven)
        mem_replace(&fence->probe_uid, pod->object.key);
}

void fence_prove_by_list(struct fence *fence)
{
    if (!fence->proven)
        mem_replace(&fence->probe_uid, NULL); /* Its mark may not have landed. */
    fence->proven = true;
}

static const struct pod *find_subject(const struct fence *fence, const char *uid)
{
    const struct pod *pod = ledger_pod(&fence->actions->sched->ledger, uid);
    return pod && is_subject(fence, pod) ? pod : NULL;
}

typedef VEC(const struct pod *) pod_vec;

static pod_vec list_subjects(const struct fence *fence)
{
    pod_vec subjects = {0};
    MAP_FOR_EACH (entry, &fence->actions->sched->ledger.objects[KIND_POD]) {
        if (is_subject(fence, entry->value))
            VEC_PUSH(&subjects, entry->value);
    }
    VEC_SORT(&subjects, pod_pointers_by_name);
    return subjects;
}

/* The status subresource meets fewer webhooks, but the peers' roles do not all allow it. */
static void mark(struct fence *fence, const struct pod *pod, write_callback *on_done)
{
    char *patch = write_annotation(pod->object.uid, FENCE_ANNOTATION, fence->token);
    actions_write(fence->actions, &pod->object,
                  sched_claims(fence->actions->sched, pod) ? "status" : NULL,
                  (struct write){URGENCY_PLACEMENT, "PATCH", CONTENT_MERGE_PATCH, .body = patch,
                                 .on_done = on_done, .context = fence});
}

/* After a failure the next pod is tried, as the fault may be this one's alone. */
static bool on_probe_done(void *context, const struct write *write,
                          const struct http_response *response)
{
    struct fence *fence = context;
    struct platform *platform = fence->actions->platform;
    if (fence->proven || !text_equal(write->key, fence->probe_uid))
        return false;
    if (status_is_success(response->status)) {
        fence->mark_due_ms = platform_now_ms(platform) + MARK_WAIT_MS;
        return false;
    }
    log_warn("cannot prove the view current yet: %s", api_failure(response).text);
    mem_replace(&fence->probe_uid, NULL);
    fence->next_probe_ms =
        platform_now_ms(platform) + api_backoff_ms(platform, fence->probes, response);
    return false;
}

static int64_t probe(struct fence *fence, int64_t now_ms)
{
    if (fence->mark_due_ms && !fence->mark_is_lost) {
        fence->mark_is_lost = now_ms >= fence->mark_due_ms;
        if (fence->mark_is_lost)
            log_warn("the fence's mark has not come back; does a webhook remove " FENCE_ANNOTATION
                     "?");
    }
    if (find_subject(fence, fence->probe_uid))
        return fence->mark_due_ms && !fence->mark_is_lost ? fence->mark_due_ms : NEVER;
    if (fence->lacks_subject)
        return NEVER; /* With no pod to bind, the proof can wait for one. */
    if (now_ms < fence->next_probe_ms)
        return fence->next_probe_ms;
    pod_vec subjects = list_subjects(fence);
    fence->lacks_subject = !subjects.count;
    if (subjects.count) {
        const struct pod *chosen = subjects.items[(size_t)fence->probes % subjects.count];
        fence->probes = fence->probes < INT32_MAX ? fence->probes + 1 : 0;
        mem_replace(&fence->probe_uid, chosen->object.key);
        mark(fence, chosen, on_probe_done);
    }
    VEC_FREE(&subjects);
    return NEVER;
}

/* The pod, if a bind for the version that it had at the proof could still land. */
static const struct pod *exposed_pod(const struct fence *fence, const struct fenced_pod *fenced)
{
    const struct pod *pod = find_subject(fence, fenced->uid);
    return pod && text_equal(pod->object.version, fenced->version) ? pod : NULL;
}

static bool on_void_done(void *context, const struct write *write,
                         const struct http_response *response)
{
    struct fence *fence = context;
    struct fenced_pod *fenced = map_get(&fence->by_uid, write->key);
    const struct pod *pod = exposed_pod(fence, fenced);
    fenced->answered = status_is_success(response->status);
    if (!pod || fenced->answered)
        return false;
    log_warn("cannot fence pod %s/%s: %s", pod->object.ns, pod->object.name,
             api_failure(response).text);
    if (api_failure_is_passing(response) || response->status == STATUS_CONFLICT)
        return true;

    /* Its annotations may be full, say. A condition changes its version as well. */
    fenced->answered = true;
    char *message = text_printf("a new leader, %s, is taking over", fence->token);
    actions_void_binds(fence->actions, pod, message);
    free(message);
    return false;
}

static void begin_voiding(struct fence *fence)
{
    fence->stage = FENCE_VOIDING;
    if (!fence->must_void)
        return;
    pod_vec subjects = list_subjects(fence);
    for (size_t i = 0; i < subjects.count; i++) {
        const struct pod *pod = subjects.items[i];
        if (text_equal(pod->object.uid, fence->probe_uid))
            continue;
        struct fenced_pod *fenced = arena_alloc(&fence->arena, 1, sizeof *fenced);
        fenced->uid = arena_strdup(&fence->arena, pod->object.key);
        fenced->version = arena_strdup(&fence->arena, pod->object.version);
        map_put(&fence->by_uid, fenced->uid, fenced);
        VEC_PUSH(&fence->pending, fenced);
        mark(fence, pod, on_void_done);
    }
    VEC_FREE(&subjects);
}

/* One pod that no write changes must not stop every other for good. */
static int64_t await_voids(struct fence *fence, int64_t now_ms)
{
    int64_t give_up_ms = fence->began_ms + API_REQUEST_MOST_MS;
    for (; fence->pending.count; fence->pending.count--) {
        const struct fenced_pod *last = fence->pending.items[fence->pending.count - 1];
        if (exposed_pod(fence, last) && !(last->answered && now_ms >= give_up_ms))
            return last->answered ? give_up_ms : NEVER;
    }
    fence->stage = FENCE_PASSED;
    log_info("the view is current and no earlier bind can land; scheduling");
    return NEVER;
}

int64_t fence_tick(struct fence *fence)
{
    int64_t now_ms = platform_now_ms(fence->actions->platform);
    if (fence->stage == FENCE_PROVING && !fence->proven)
        return probe(fence, now_ms);
    if (fence->stage == FENCE_PROVING)
        begin_voiding(fence);
    return fence->stage == FENCE_VOIDING ? await_voids(fence, now_ms) : NEVER;
}

bool fence_has_voided(const struct fence *fence)
{
    return fence->token && (fence->stage == FENCE_PASSED || !fence->must_void);
}

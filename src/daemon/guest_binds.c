#include "daemon/guest_binds.h"

#include "base/number.h"
#include "daemon/replies.h"
#include "sched/guests.h"

#define ARRIVAL_WAIT_MS (2 * SECOND_MS) /* kube-scheduler may see a pod before we do. */
#define ANSWER_WAIT_MS (20 * SECOND_MS) /* Once a Binding is sent. */
#define PEER_CHECK_MS (SECOND_MS / 2)
#define RESERVATIONS_MAX 5 /* Each new version of the pod ends one. */

struct call {
    struct arena arena; /* Owns the call itself. */
    struct http_exchange *exchange;
    int failure_status;
    struct bind_order order;
    int64_t began_ms, peer_checked_ms;
    int reservations;
    const struct node *awaited; /* Has its pod's reservation, and has not changed. Only compared. */
    struct link link;
};

static void finish(struct guest_binds *binds, struct call *call, const char *failure)
{
    const struct bind_order *order = &call->order;
    const char *error = failure ? arena_printf(&call->arena, "pod %s/%s cannot be bound: %s",
                                               order->ns, order->name, failure)
                                : NULL;
    reply_json(call->exchange, error ? call->failure_status : STATUS_OK,
               extender_bind_result(error));
    list_remove(&call->link);
    if (order->uid && map_get(&binds->by_uid, order->uid) == call)
        map_remove(&binds->by_uid, order->uid);
    struct arena arena = call->arena;
    arena_free(&arena);
}

static void on_bind_end(void *context, const char *uid, const char *failure)
{
    struct guest_binds *binds = context;
    struct call *call = map_get(&binds->by_uid, uid);
    if (call)
        finish(binds, call, failure);
}

void guest_binds_init(struct guest_binds *binds, struct scheduler *scheduler, int64_t wait_ms)
{
    *binds = (struct guest_binds){scheduler, .wait_ms = wait_ms};
    scheduler->actions.on_bind_end = on_bind_end;
    scheduler->actions.listener = binds;
}

void guest_binds_dismiss(struct guest_binds *binds)
{
    while (binds->calls.count)
        finish(binds, CONTAINER_OF(binds->calls.first, struct call, link), "allot is stopping");
}

void guest_binds_free(struct guest_binds *binds)
{
    map_free(&binds->by_uid);
    binds->scheduler->actions.on_bind_end = NULL;
}

void guest_binds_add(struct guest_binds *binds, struct http_exchange *exchange,
                     const struct value *request, int failure_status)
{
    struct arena arena = {0};
    struct call *call = arena_alloc(&arena, 1, sizeof *call);
    struct err err;
    if (!extender_read_bind(request, &arena, &call->order, &err)) {
        reply_json(exchange, failure_status, extender_bind_result(err.text));
        arena_free(&arena);
        return;
    }
    call->arena = arena;
    call->exchange = exchange;
    call->failure_status = failure_status;
    call->began_ms = call->peer_checked_ms = platform_now_ms(binds->scheduler->platform);
    list_append(&binds->calls, &call->link);
}

static bool is_named(const struct pod *pod, const struct bind_order *order)
{
    return text_equal(pod->object.name, order->name) && text_equal(pod->object.ns, order->ns);
}

/* kube-scheduler always gives the UID. A call that is made by hand may not. */
static struct pod *find_pod(const struct ledger *ledger, struct call *call)
{
    struct bind_order *order = &call->order;
    const struct map *pods = &ledger->objects[KIND_POD];
    for (const struct map_entry *entry = NULL; !order->uid && (entry = map_next(pods, entry));) {
        const struct pod *pod = entry->value;
        if (is_named(pod, order))
            order->uid = arena_strdup(&call->arena, pod->object.uid);
    }
    struct pod *pod = ledger_pod(ledger, order->uid);
    return pod && is_named(pod, order) ? pod : NULL;
}

/* Returns why it cannot be reserved, or NULL. */
static const char *reserve(struct guest_binds *binds, struct call *call, struct pod *pod)
{
    struct scheduler *scheduler = binds->scheduler;
    if (!pod_awaits_node(pod))
        return pod->gated ? "it has scheduling gates" : "it is being deleted";
    if (++call->reservations > RESERVATIONS_MAX)
        return "it keeps changing";
    struct explanation why = {0};
    bool reserved = guest_reserve(&scheduler->sched, pod, call->order.node, &why);
    const char *failure = reserved ? NULL : arena_strdup(&call->arena, buf_text(&why.message));
    buf_free(&why.message);
    if (reserved) {
        map_put(&binds->by_uid, call->order.uid, call);
        gates_bind(&scheduler->gates, pod);
    }
    return failure;
}

/* For a pod that is reserved. Returns why the call should end now, or NULL. */
static const char *run_out(struct guest_binds *binds, struct call *call, struct pod *pod,
                           int64_t now_ms)
{
    if (now_ms < call->peer_checked_ms + PEER_CHECK_MS)
        return NULL;
    call->peer_checked_ms = now_ms;
    int64_t waited_ms = now_ms - call->began_ms;
    bool is_own = map_get(&binds->by_uid, call->order.uid) == call;
    if (waited_ms < binds->wait_ms && !http_peer_has_left(call->exchange))
        return NULL;
    if (is_own && gates_withdraw(&binds->scheduler->gates, pod))
        return arena_printf(&call->arena, "node %s has been locked for %jd s: node lock contention",
                            call->order.node, (intmax_t)(waited_ms / SECOND_MS));
    return waited_ms >= max64(binds->wait_ms, ANSWER_WAIT_MS) ? "a bind of it is still in doubt"
                                                              : NULL;
}

/* Does whatever the pod's state calls for. Returns whether the call has ended. */
static bool pursue(struct guest_binds *binds, struct call *call, int64_t now_ms,
                   const char **failure)
{
    struct scheduler *scheduler = binds->scheduler;
    struct pod *pod = find_pod(&scheduler->sched.ledger, call);
    if (pod && pod->node_name) {
        if (!text_equal(pod->node_name, call->order.node))
            *failure = arena_printf(&call->arena, "it is on node %s already", pod->node_name);
        return true;
    }
    bool in_flight = pod && pod->node && scheduler->stop_stage == STOP_SETTLING;
    if (!scheduler_is_current(scheduler) && !in_flight)
        *failure = "this replica no longer leads";
    else if (!pod && (call->reservations || now_ms >= call->began_ms + ARRIVAL_WAIT_MS))
        *failure = "there is no such pod with that UID";
    else if (pod && sched_claims(&scheduler->sched, pod))
        *failure = "allot schedules it by itself, under its schedulerName";
    else if (pod)
        *failure = pod->node ? run_out(binds, call, pod, now_ms) : reserve(binds, call, pod);
    call->awaited = pod ? pod->node : NULL;
    return *failure != NULL;
}

/* A reservation that ends shows as a change to its node. */
static void wake_changed(struct guest_binds *binds)
{
    const struct ledger *ledger = &binds->scheduler->sched.ledger;
    const struct node *node = NULL;
    while (binds->calls.count && (node = ledger_next_changed(ledger, node, binds->as_of))) {
        LIST_FOR_EACH (link, &binds->calls) {
            struct call *call = CONTAINER_OF(link, struct call, link);
            if (call->awaited == node)
                call->awaited = NULL;
        }
    }
    binds->as_of = ledger->clock;
}

/* Hundreds may stand in line for locks, too many to look up at every turn of the loop. */
static bool only_waits(const struct call *call, int64_t now_ms)
{
    return call->awaited && now_ms < call->peer_checked_ms + PEER_CHECK_MS;
}

int64_t guest_binds_tick(struct guest_binds *binds)
{
    const struct ledger *ledger = &binds->scheduler->sched.ledger;
    int64_t now_ms = platform_now_ms(binds->scheduler->platform);
    bool is_current = scheduler_is_current(binds->scheduler);
    wake_changed(binds);
    for (struct link *link = binds->calls.first, *next; link; link = next) {
        struct call *call = CONTAINER_OF(link, struct call, link);
        const char *failure = NULL;
        next = link->next;
        if (is_current && only_waits(call, now_ms))
            continue;
        if (pursue(binds, call, now_ms, &failure))
            finish(binds, call, failure);
    }
    if (ledger->clock != binds->as_of)
        return now_ms;
    return binds->calls.count ? now_ms + PEER_CHECK_MS : NEVER;
}

#include "daemon/gates.h"

#include "base/log.h"
#include "base/number.h"
#include "daemon/binds.h"
#include "daemon/node_lock.h"
#include "daemon/ticket.h"

/* A lock that is held this long makes the pods behind it look for other nodes. */
#define STALL_MS (3 * SECOND_MS)
#define REFUSED_PAUSE_MS (5 * SECOND_MS)

struct gate {
    struct gates *gates;
    char *node_name;
    struct node_lock lock;
    struct list line;
    int64_t paused_until_ms; /* After the API server has refused to write the lock. */
    int64_t due_ms;
    struct heap_link by_due;
};

static bool is_due_earlier(const struct heap_link *a, const struct heap_link *b)
{
    return CONTAINER_OF(a, struct gate, by_due)->due_ms <
           CONTAINER_OF(b, struct gate, by_due)->due_ms;
}

void gates_init(struct gates *gates, struct actions *actions, int64_t lock_timeout_ms)
{
    *gates = (struct gates){actions, lock_timeout_ms, .by_due.precedes = is_due_earlier};
}

static struct sched *sched_of(const struct gate *gate)
{
    return gate->gates->actions->sched;
}

static int64_t now_of(const struct gate *gate)
{
    return platform_now_ms(gate->gates->actions->platform);
}

static struct node *node_of(const struct gate *gate)
{
    return map_get(&sched_of(gate)->ledger.nodes_by_name, gate->node_name);
}

static void wake_at(struct gate *gate, int64_t due_ms)
{
    gate->due_ms = due_ms;
    if (due_ms == NEVER)
        heap_remove(&gate->gates->by_due, &gate->by_due);
    else
        heap_put(&gate->gates->by_due, &gate->by_due);
}

static void wake(struct gate *gate)
{
    if (gate)
        wake_at(gate, 0);
}

static struct pod *pod_of(const struct gate *gate, const struct ticket *ticket)
{
    return ticket_pod(ticket, &sched_of(gate)->ledger);
}

/* Returns whether it has ended the reservation, or will have. */
typedef bool dismissal(struct gate *gate, struct pod *pod, const char *reason);

static void dismiss_unsent(struct gate *gate, dismissal *dismiss, const char *reason)
{
    for (struct ticket *ticket = as_ticket(gate->line.first), *next; ticket; ticket = next) {
        struct pod *pod = pod_of(gate, ticket);
        next = as_ticket(ticket->in_line.next);
        if (!pod || (!ticket->sent && dismiss(gate, pod, reason)))
            ticket_tear_up(ticket);
    }
}

static bool withdraw(struct gate *gate, struct pod *pod, const char *reason)
{
    (void)reason;
    sched_withdraw(sched_of(gate), pod, now_of(gate));
    return true;
}

/* A guest stays, for its node is not ours to change. */
static bool withdraw_if_stalled(struct gate *gate, struct pod *pod, const char *reason)
{
    return sched_claims(sched_of(gate), pod) && node_stalls(pod->node, pod->shape) &&
           withdraw(gate, pod, reason);
}

static bool fail(struct gate *gate, struct pod *pod, const char *reason)
{
    binds_fail(gate->gates->actions, pod, false, reason);
    return true;
}

static void destroy(struct gate *gate)
{
    tickets_tear_up(&gate->line);
    wake_at(gate, NEVER);
    gate->gates->locked_count -= gate->lock.text != NULL;
    node_lock_free(&gate->lock);
    free(gate->node_name);
    free(gate);
}

void gates_free(struct gates *gates)
{
    MAP_FOR_EACH (entry, &gates->by_node)
        destroy(entry->value);
    map_free(&gates->by_node);
    heap_free(&gates->by_due);
}

void gates_observe(struct gates *gates, const struct value *node)
{
    const char *name = text_or(value_get_text(value_get(node, "metadata"), "name"), "");
    struct gate *gate = map_get(&gates->by_node, name);
    if (!gate) {
        gate = mem_alloc(1, sizeof *gate);
        *gate = (struct gate){gates, .node_name = mem_strdup(name)};
        gate->lock = (struct node_lock){gates->actions, .node_name = gate->node_name};
        map_put(&gates->by_node, gate->node_name, gate);
    }
    gates->locked_count -= gate->lock.text != NULL;
    if (node_lock_observe(&gate->lock, node))
        wake(gate);
    gates->locked_count += gate->lock.text != NULL;
}

void gates_drop_lost_node(struct gates *gates, const char *name)
{
    struct gate *gate = map_remove(&gates->by_node, name);
    if (!gate)
        return;
    dismiss_unsent(gate, withdraw, NULL);
    if (node_of(gate))
        sched_set_stalled(sched_of(gate), node_of(gate), false);
    destroy(gate);
}

void gates_drop_lost_nodes(struct gates *gates)
{
    VEC(const char *) lost = {0};
    MAP_FOR_EACH (entry, &gates->by_node) {
        if (!ledger_get(&gates->actions->sched->ledger, KIND_NODE, entry->key))
            VEC_PUSH(&lost, entry->key);
    }
    for (size_t i = 0; i < lost.count; i++)
        gates_drop_lost_node(gates, lost.items[i]);
    VEC_FREE(&lost);
}

void gates_bind(struct gates *gates, const struct pod *pod)
{
    const struct node_spec *node = pod->node->spec;
    if (node_handover(node, pod->shape) == HANDOVER_FREE) {
        binds_send(gates->actions, pod);
        return;
    }
    struct gate *gate = map_get(&gates->by_node, pod->node->name);
    ticket_issue(&gate->line, pod);
    wake(gate);
}

bool gates_withdraw(struct gates *gates, struct pod *pod)
{
    struct gate *gate = map_get(&gates->by_node, pod->node->name);
    for (struct link *link = gate ? gate->line.first : NULL; link; link = link->next) {
        struct ticket *ticket = as_ticket(link);
        if (!ticket->sent && pod_of(gate, ticket) == pod) {
            ticket_tear_up(ticket);
            return withdraw(gate, pod, NULL);
        }
    }
    return false;
}

static bool on_lock_written(void *context, const struct write *write,
                            const struct http_response *response)
{
    struct gates *gates = context;
    struct gate *gate = map_get(&gates->by_node, node_lock_name_in(write));
    if (!gate || status_is_success(response->status) ||
        !text_equal(write->version, gate->lock.node_version))
        return false;
    if (api_failure_is_passing(response) || api_object_moved_on(response))
        return true;
    char *reason = text_printf("cannot write its lock: %s", api_failure(response).text);
    log_warn("node %s: %s", gate->node_name, reason);
    dismiss_unsent(gate, fail, reason);
    free(reason);
    mem_replace(&gate->lock.written_for, NULL);
    gate->paused_until_ms = now_of(gate) + REFUSED_PAUSE_MS;
    wake(gate);
    return false;
}

static bool on_holder_answer(void *context, const struct write *write,
                             const struct http_response *response)
{
    struct gates *gates = context;
    struct gate *gate = map_get(&gates->by_node, node_lock_name_in(write));
    if (gate)
        node_lock_hear_answer(&gate->lock, write, response, now_of(gate));
    wake(gate);
    return false;
}

/* A pod may have stood in line for long, so its cards are chosen again if its node has changed. */
static bool stays_first(struct gate *gate, struct ticket *ticket, int64_t now_ms)
{
    struct pod *pod = pod_of(gate, ticket);
    if (!pod || ticket->sent)
        return pod && now_ms < ticket->sent_ms + API_REQUEST_MOST_MS;
    uint64_t digest = pod->node->spec->object.digest;
    bool unchanged = digest == ticket->node_digest;
    ticket->node_digest = digest;
    return unchanged || sched_refit(sched_of(gate), pod, now_ms);
}

/* Returns when the lock should next be looked at, and sets whether the node is stalled. */
static int64_t wait_for_lock(struct gate *gate, struct node *node, int64_t lapse_ms, int64_t now_ms)
{
    struct node_lock *lock = &gate->lock;
    int64_t stall_ms = lock->ours ? lock->seen_ms + STALL_MS : now_ms;
    sched_set_stalled(sched_of(gate), node, stall_ms <= now_ms);
    if (node->stalled)
        dismiss_unsent(gate, withdraw_if_stalled, NULL);
    int64_t due_ms = node->stalled ? lapse_ms : min64(lapse_ms, stall_ms);
    if (lock->asking || !node_lock_holder_is_unknown(lock, node))
        return due_ms;
    if (now_ms < lock->next_ask_ms)
        return min64(due_ms, lock->next_ask_ms);
    node_lock_ask(lock, on_holder_answer, gate->gates);
    return due_ms;
}

/* Such a lock is left from an earlier try, for we bind no pod before its turn. */
static bool names_one_in_line(const struct gate *gate)
{
    for (const struct link *link = gate->line.first; link && !gate->lock.ours; link = link->next) {
        const struct pod *pod = pod_of(gate, as_ticket(link));
        if (pod && !as_ticket(link)->sent && lock_names(&gate->lock.parsed, pod))
            return true;
    }
    return false;
}

/* `wanted_by` is NULL if no pod wants it. Returns as wait_for_lock() does. */
static int64_t pursue_lock(struct gate *gate, struct node *node, const struct pod *wanted_by,
                           int64_t now_ms)
{
    struct node_lock *lock = &gate->lock;
    int64_t lapse_ms = lock->text && !names_one_in_line(gate)
                           ? node_lock_lapse_ms(lock, node, gate->gates->lock_timeout_ms, now_ms)
                           : now_ms;
    if (lapse_ms <= now_ms)
        lapse_ms = node_lock_retire_holder(lock, node, now_ms);
    if (lapse_ms > now_ms)
        return wait_for_lock(gate, node, lapse_ms, now_ms);
    sched_set_stalled(sched_of(gate), node, false);
    if (!lock->text && !wanted_by)
        return NEVER;
    if (now_ms < gate->paused_until_ms)
        return gate->paused_until_ms;
    node_lock_write(lock, node, wanted_by, on_lock_written, gate->gates);
    return NEVER;
}

/* Does whatever the gate's state calls for, and returns when to look again with no news. */
static int64_t advance(struct gate *gate, int64_t now_ms)
{
    struct node *node = node_of(gate);
    struct ticket *first;
    while ((first = as_ticket(gate->line.first)) && !stays_first(gate, first, now_ms))
        ticket_tear_up(as_ticket(list_pop(&gate->line)));
    if (!first)
        return pursue_lock(gate, node, NULL, now_ms);

    const struct pod *pod = pod_of(gate, first);
    bool has_lock = node_lock_is_held_for(&gate->lock, pod);
    if (!first->sent && !has_lock && node_handover(node->spec, pod->shape) == HANDOVER_LOCKED)
        return pursue_lock(gate, node, pod, now_ms);
    if (!first->sent) {
        first->sent = true;
        first->sent_ms = now_ms;
        binds_send(gate->gates->actions, pod);
    }
    int64_t give_up_ms = first->sent_ms + API_REQUEST_MOST_MS;
    return has_lock ? wait_for_lock(gate, node, give_up_ms, now_ms)
                    : min64(give_up_ms, pursue_lock(gate, node, NULL, now_ms));
}

/* A pod that is bound, leaves or is done with the plugin shows as a change to its node. */
static void wake_changed(struct gates *gates)
{
    const struct ledger *ledger = &gates->actions->sched->ledger;
    const struct node *node = NULL;
    while ((node = ledger_next_changed(ledger, node, gates->as_of))) {
        struct gate *gate = map_get(&gates->by_node, node->name);
        if (gate && (gate->line.count || gate->lock.text))
            wake(gate);
    }
    gates->as_of = ledger->clock;
}

int64_t gates_tick(struct gates *gates)
{
    int64_t now_ms = platform_now_ms(gates->actions->platform);
    for (;;) {
        wake_changed(gates);
        struct heap_link *first = heap_first(&gates->by_due);
        struct gate *gate = first ? CONTAINER_OF(first, struct gate, by_due) : NULL;
        if (!gate || gate->due_ms > now_ms)
            return gate ? gate->due_ms : NEVER;
        wake_at(gate, advance(gate, now_ms));
    }
}

void gates_abandon(struct gates *gates)
{
    MAP_FOR_EACH (entry, &gates->by_node) {
        struct gate *gate = entry->value;
        tickets_tear_up(&gate->line);
        node_lock_forget_writes(&gate->lock);
        wake(gate);
    }
}

void gates_close(struct gates *gates)
{
    MAP_FOR_EACH (entry, &gates->by_node)
        dismiss_unsent(entry->value, withdraw, NULL);
}

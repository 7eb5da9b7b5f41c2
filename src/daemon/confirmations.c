#include "daemon/confirmations.h"

#include <string.h>

#include "base/document.h"
#include "daemon/actions.h"
#include "daemon/binds.h"
#include "daemon/gates.h"
#include "daemon/ticket.h"
#include "dialect/kinds.h"
#include "kube/api.h"

/* The pods that wait for one read. */
struct batch {
    struct list tickets;
    uint64_t rules_digest; /* That they were placed by; 0 for no spec. */
    bool is_mixed;         /* That changed between two of them. */
};

/* It exists while a read for its gang is under way. */
struct inquiry {
    struct confirmations *confirmations;
    char *key, *path, *owner_uid;
    enum kind kind;
    struct batch asked, next; /* Pods join the second, until a read is sent. */
};

static struct sched *sched_of(const struct inquiry *inquiry)
{
    return inquiry->confirmations->actions->sched;
}

static void destroy(struct inquiry *inquiry)
{
    tickets_tear_up(&inquiry->asked.tickets);
    tickets_tear_up(&inquiry->next.tickets);
    free(inquiry->key);
    free(inquiry->path);
    free(inquiry->owner_uid);
    free(inquiry);
}

/* With `rests`, they leave the watch some time to catch up. */
static void withdraw_all(const struct inquiry *inquiry, struct batch *batch, bool rests)
{
    struct sched *sched = sched_of(inquiry);
    int64_t now_ms = platform_now_ms(inquiry->confirmations->actions->platform);
    LIST_FOR_EACH (link, &batch->tickets) {
        struct pod *pod = ticket_pod(as_ticket(link), &sched->ledger);
        if (pod && rests)
            sched_bind_failed(sched, pod->object.key, false, now_ms);
        if (pod)
            sched_withdraw(sched, pod, now_ms);
    }
    tickets_tear_up(&batch->tickets);
}

static bool stands_as_planned(const struct batch *batch, const struct ledger *ledger)
{
    LIST_FOR_EACH (link, &batch->tickets) {
        const struct pod *pod = ticket_pod(as_ticket(link), ledger);
        if (!pod || !pod->node->spec ||
            pod->node->spec->object.digest != as_ticket(link)->node_digest)
            return false;
    }
    return !batch->is_mixed;
}

static void pass_on(const struct inquiry *inquiry, const struct batch *batch)
{
    LIST_FOR_EACH (link, &batch->tickets)
        gates_bind(inquiry->confirmations->actions->gates,
                   ticket_pod(as_ticket(link), &sched_of(inquiry)->ledger));
}

/* Returns false if the answer says nothing, as when the spec may be watched but not read. */
static bool read_digest(const struct inquiry *inquiry, const struct http_response *response,
                        uint64_t *digest)
{
    struct document document = {0};
    struct err err;
    const struct value *root =
        status_is_success(response->status)
            ? document_parse(&document, response->body, strlen(response->body), &err)
            : NULL;
    struct object *object =
        root ? object_decode(inquiry->confirmations->actions->dialect, inquiry->kind, root) : NULL;
    bool is_same = object && (!inquiry->owner_uid || text_equal(object->uid, inquiry->owner_uid));
    *digest = is_same ? ((struct gang_spec *)object)->rules_digest : 0;
    object_free(object);
    document_free(&document);
    return root || response->status == STATUS_NOT_FOUND;
}

/* A pod that is in no gang as far as is known goes on, lest a missing right stop all pods. */
static void fail_members(const struct inquiry *inquiry, const struct http_response *response)
{
    char *reason = text_printf("its gang cannot be confirmed: %s", api_failure(response).text);
    for (struct ticket *ticket = as_ticket(inquiry->asked.tickets.first), *next; ticket;
         ticket = next) {
        const struct pod *pod = ticket_pod(ticket, &sched_of(inquiry)->ledger);
        next = as_ticket(ticket->in_line.next);
        if (!pod || !in_real_gang(pod))
            continue;
        binds_fail(inquiry->confirmations->actions, pod, false, reason);
        ticket_tear_up(ticket);
    }
    free(reason);
}

static void settle(struct inquiry *inquiry, const struct http_response *response)
{
    struct batch *batch = &inquiry->asked;
    uint64_t digest;
    bool is_known = read_digest(inquiry, response, &digest);
    bool has_changed = is_known && digest != batch->rules_digest;
    if (!is_known)
        fail_members(inquiry, response);
    if (has_changed || !stands_as_planned(batch, &sched_of(inquiry)->ledger))
        withdraw_all(inquiry, batch, has_changed);
    pass_on(inquiry, batch);
    tickets_tear_up(&batch->tickets);
}

static void ask(struct inquiry *inquiry);

static bool on_answer(void *context, const struct write *write,
                      const struct http_response *response)
{
    (void)write;
    struct inquiry *inquiry = context;
    if (api_failure_is_passing(response) && inquiry->asked.tickets.count)
        return true;
    settle(inquiry, response);
    if (inquiry->next.tickets.count)
        ask(inquiry);
    else
        destroy(map_remove(&inquiry->confirmations->by_gang, inquiry->key));
    return false;
}

/* Each send, be it a retry, serves all that wait by then. */
static bool on_send(void *context, const struct write *write)
{
    (void)write;
    struct inquiry *inquiry = context;
    struct batch *asked = &inquiry->asked;
    struct batch *next = &inquiry->next;
    if (!asked->tickets.count)
        *asked = (struct batch){.rules_digest = next->rules_digest};
    asked->is_mixed |=
        next->tickets.count && (next->is_mixed || next->rules_digest != asked->rules_digest);
    while (next->tickets.first)
        list_append(&asked->tickets, next->tickets.first);
    return true;
}

static void ask(struct inquiry *inquiry)
{
    writer_add(inquiry->confirmations->actions->writer,
               (struct write){URGENCY_PLACEMENT, "GET", .path = mem_strdup(inquiry->path),
                              .on_done = on_answer, .is_wanted = on_send, .context = inquiry});
}

static struct inquiry *open_inquiry(struct confirmations *confirmations, const struct pod *pod)
{
    const struct membership *asked = pod->membership;
    struct inquiry *inquiry = map_get(&confirmations->by_gang, pod->gang->key);
    if (inquiry)
        return inquiry;
    const struct api_target target = {kinds[asked->kind].api_version, kinds[asked->kind].resource,
                                      pod->object.ns, .name = strchr(asked->spec_key, '/') + 1};
    inquiry = mem_alloc(1, sizeof *inquiry);
    *inquiry = (struct inquiry){confirmations, mem_strdup(pod->gang->key), api_path(target),
                                mem_strdup(asked->owner_uid), .kind = asked->kind};
    map_put(&confirmations->by_gang, inquiry->key, inquiry);
    ask(inquiry);
    return inquiry;
}

/* A workload that is known to be no gang is taken at its word, or every pod would cost a read. */
static bool needs_confirming(const struct confirmations *confirmations, const struct pod *pod)
{
    const struct membership *asked = pod->membership;
    return asked->spec_key && confirmations->is_watched[asked->kind] &&
           (pod->gang->is_real || !pod->gang->spec);
}

void confirmations_bind(struct confirmations *confirmations, const struct pod *pod)
{
    if (!needs_confirming(confirmations, pod)) {
        gates_bind(confirmations->actions->gates, pod);
        return;
    }
    struct batch *batch = &open_inquiry(confirmations, pod)->next;
    uint64_t digest = pod->gang->spec ? pod->gang->spec->rules_digest : 0;
    batch->is_mixed = batch->tickets.count && (batch->is_mixed || batch->rules_digest != digest);
    batch->rules_digest = digest;
    ticket_issue(&batch->tickets, pod);
}

void confirmations_close(struct confirmations *confirmations)
{
    MAP_FOR_EACH (entry, &confirmations->by_gang) {
        struct inquiry *inquiry = entry->value;
        withdraw_all(inquiry, &inquiry->asked, false);
        withdraw_all(inquiry, &inquiry->next, false);
    }
}

void confirmations_free(struct confirmations *confirmations)
{
    MAP_FOR_EACH (entry, &confirmations->by_gang)
        destroy(entry->value);
    map_free(&confirmations->by_gang);
}

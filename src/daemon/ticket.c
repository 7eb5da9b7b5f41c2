#include "daemon/ticket.h"

void ticket_issue(struct list *line, const struct pod *reserved)
{
    struct ticket *ticket = mem_alloc(1, sizeof *ticket);
    *ticket =
        (struct ticket){mem_strdup(reserved->object.key), mem_strdup(reserved->object.version),
                        .node_digest = reserved->node->spec->object.digest};
    list_append(line, &ticket->in_line);
}

void ticket_tear_up(struct ticket *ticket)
{
    list_remove(&ticket->in_line);
    free(ticket->uid);
    free(ticket->version);
    free(ticket);
}

void tickets_tear_up(struct list *line)
{
    struct link *link;
    while ((link = list_pop(line)))
        ticket_tear_up(as_ticket(link));
}

struct pod *ticket_pod(const struct ticket *ticket, const struct ledger *ledger)
{
    struct pod *pod = ledger_pod(ledger, ticket->uid);
    return pod && !pod->node_name && text_equal(pod->object.version, ticket->version) ? pod : NULL;
}

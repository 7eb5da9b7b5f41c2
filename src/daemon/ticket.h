/* A reservation whose bind must wait for something. It outlives the pod, and can tell. */
#pragma once

#include "model/ledger.h"

struct ticket {
    char *uid, *version;
    uint64_t node_digest; /* Of the node as it was when the cards were chosen. */
    bool sent;
    int64_t sent_ms;
    struct link in_line;
};

void ticket_issue(struct list *line, const struct pod *reserved);
void ticket_tear_up(struct ticket *ticket);
void tickets_tear_up(struct list *line);

struct pod *ticket_pod(const struct ticket *ticket,
                       const struct ledger *ledger); /* NULL once the reservation has ended. */

static inline struct ticket *as_ticket(const struct link *link)
{
    return link ? CONTAINER_OF(link, struct ticket, in_line) : NULL;
}

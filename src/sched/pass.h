/*
 * One pass over the waiting pods, in their order. News begins the next.
 *
 * The first gang in a pass that fits nowhere has stand-ins put on the nodes that it would get
 * soonest. They keep all later pods from that room as it frees up, and are taken away when the next
 * pass begins, so that the pods before the gang never meet them.
 */
#pragma once

#include "model/ledger.h"

/* All zero is the first. */
struct pass {
    struct list stand_ins;
    bool has_outwaiter; /* Repairs aside, which always hold room. */
    bool order_matters; /* Some pods wait only because others come first. */

    /* Only a thorough pass explains gangs, and looks for better nodes to wait on. */
    bool is_hasty, owes_thorough;
    int64_t thorough_at_ms;

    size_t echoes;        /* Passes in a row whose only news was what the last one did. */
    size_t futile_trials; /* Beyond those that led somewhere, since no line was last ready. */
};

void pass_begin(struct pass *pass, struct ledger *ledger, size_t line_count, int64_t now_ms);

/* Plans can unsettle each other for as long as none has been carried out. Call when there is news:
 * returns true if that must wait for the next thorough pass, so that such plans never spin. */
bool pass_defers_news(struct pass *pass, int64_t now_ms);

void pass_drop_stand_ins(struct pass *pass, struct ledger *ledger);
void pass_keep_room(struct pass *pass, struct ledger *ledger, const struct pod *pod,
                    struct node *node, struct grants grants);

/* When the next should begin with no news, or NEVER. */
int64_t pass_deadline(const struct pass *pass);

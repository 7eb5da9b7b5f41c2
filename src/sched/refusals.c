#include "sched/refusals.h"

#include "base/number.h"
#include "sched/admission.h"
#include "sched/node_fit.h"

/* Most pods are asked about again within this time, and need no write. */
#define ROUND_DELAY_MS SECOND_MS

/* kube-scheduler may see a pod before we do. After this many it has tried again by itself. */
#define ROUNDS_UNSEEN_MAX 300

struct refusal {
    char *uid;
    uint64_t as_of; /* On the ledger's clock. */
    int rounds_unseen;
    struct link in_turn;
};

static struct refusal *first(const struct refusals *refusals)
{
    return CONTAINER_OF(refusals->in_turn.first, struct refusal, in_turn);
}

void refusals_add(struct refusals *refusals, const struct ledger *ledger, const char *uid)
{
    struct refusal *refusal = map_get(&refusals->by_uid, uid);
    if (!refusal) {
        refusal = mem_alloc(1, sizeof *refusal);
        refusal->uid = mem_strdup(uid);
        map_put(&refusals->by_uid, refusal->uid, refusal);
        list_append(&refusals->in_turn, &refusal->in_turn);
    }
    refusal->as_of = ledger->clock;
}

void refusals_remove(struct refusals *refusals, const char *uid)
{
    struct refusal *refusal = map_remove(&refusals->by_uid, uid);
    if (!refusal)
        return;
    list_remove(&refusal->in_turn);
    free(refusal->uid);
    free(refusal);
}

void refusals_clear(struct refusals *refusals)
{
    while (refusals->in_turn.count)
        refusals_remove(refusals, first(refusals)->uid);
    map_free(&refusals->by_uid);
    *refusals = (struct refusals){0};
}

static bool fits_since(const struct ledger *ledger, const struct pod *pod, uint64_t since)
{
    struct effort effort = FULL_EFFORT;
    const struct node *node = NULL;
    if (ledger->changed[KIND_QUOTA] > since)
        since = 0;
    while ((node = ledger_next_changed(ledger, node, since))) {
        if (node_could_fit(pod->shape, node, &effort))
            return admit_cards(ledger, pod, NULL);
    }
    return false;
}

static void review(struct refusals *refusals, const struct ledger *ledger, struct intent *intent)
{
    struct refusal *refusal = first(refusals);
    const struct pod *pod = ledger_pod(ledger, refusal->uid);
    if (!pod && ++refusal->rounds_unseen < ROUNDS_UNSEEN_MAX) {
        list_append(&refusals->in_turn, &refusal->in_turn);
        return;
    }
    bool waits = pod && !pod->node && !pod->terminating;
    if (waits && !fits_since(ledger, pod, refusal->as_of)) {
        refusal->as_of = ledger->clock;
        list_append(&refusals->in_turn, &refusal->in_turn);
        return;
    }
    if (waits)
        *intent = (struct intent){INTENT_NUDGE, .pod = pod};
    refusals_remove(refusals, refusal->uid);
}

bool refusals_step(struct refusals *refusals, const struct ledger *ledger, int64_t now_ms,
                   struct intent *intent)
{
    if (!refusals->in_turn.count) {
        refusals->left_in_round = 0;
        return false;
    }
    if (!refusals->left_in_round && refusals->as_of != ledger->clock) {
        refusals->as_of = ledger->clock;
        refusals->left_in_round = refusals->in_turn.count;
        refusals->round_at_ms = now_ms + ROUND_DELAY_MS;
    }
    if (now_ms < refusals_deadline(refusals))
        return false;
    refusals->left_in_round--;
    review(refusals, ledger, intent);
    return true;
}

int64_t refusals_deadline(const struct refusals *refusals)
{
    return refusals->left_in_round ? refusals->round_at_ms : NEVER;
}

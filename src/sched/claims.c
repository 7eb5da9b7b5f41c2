#include "sched/claims.h"

#include <string.h>

#include "base/number.h"

static struct claim_ref claimant_of(const struct volume *volume)
{
    return volume->promised_claim.key ? volume->promised_claim : volume->claim;
}

static bool refers_to(struct claim_ref ref, const struct claim *claim)
{
    return text_equal(ref.key, claim->object.key) &&
           (!*ref.uid || text_equal(ref.uid, claim->object.uid));
}

/* Asked even of a volume that is set aside for the claim. */
static bool is_usable(const struct volume *volume, const struct storage_terms *wanted)
{
    return !volume->terminating && volume->terms.bytes >= wanted->bytes &&
           volume->terms.is_block == wanted->is_block &&
           text_equal(volume->terms.attributes_class, wanted->attributes_class);
}

static bool is_on_offer(const struct volume *volume, const struct claim *claim)
{
    return !claimant_of(volume).key && volume->available &&
           !(claim->terms.access_modes & ~volume->terms.access_modes) &&
           (!claim->volume_labels || selector_matches(*claim->volume_labels, volume->labels));
}

static int smallest_volume_first(const void *left, const void *right)
{
    const struct volume *a = *(struct volume *const *)left;
    const struct volume *b = *(struct volume *const *)right;
    int order = compare64(a->terms.bytes, b->terms.bytes);
    return order ? order : strcmp(a->object.name, b->object.name);
}

static void find_matches(const struct attempt *attempt, struct claim_need *need)
{
    const struct claim *claim = need->claim;
    const struct list *volumes =
        ledger_group(attempt->ledger, KIND_VOLUME, claim->terms.class_name);
    need->matches = arena_alloc(attempt->arena, volumes->count, sizeof *need->matches);
    LIST_FOR_EACH (link, volumes) {
        struct volume *volume = grouped_object(link);
        bool set_aside = refers_to(claimant_of(volume), claim);
        if (!is_usable(volume, &claim->terms) ||
            !(set_aside || (!need->matched && is_on_offer(volume, claim))))
            continue;
        if (set_aside && !need->matched)
            need->match_count = 0;
        need->matched |= set_aside;
        need->matches[need->match_count++] = volume;
    }
    sort(need->matches, need->match_count, sizeof *need->matches, smallest_volume_first);
}

/* Returns what is wrong with the claim, or NULL. */
static const char *examine(const struct attempt *attempt, const struct claim_use *use,
                           struct claim_need *need)
{
    const struct ledger *ledger = attempt->ledger;
    struct claim *claim = need->claim = ledger_get(ledger, KIND_CLAIM, use->key);
    if (!claim)
        return use->ephemeral ? "has not been made for the pod yet" : "does not exist";
    if (claim->terminating)
        return "is being deleted";
    if (claim->lost)
        return "has lost its volume";
    if (use->ephemeral && !text_equal(claim->controller_uid, attempt->pod->object.key))
        return "belongs to something other than this pod";

    need->chosen_node = text_or(claim->promised_node, claim->selected_node);
    if (claim->bound) {
        /* A volume that was just provisioned can reach us later than its claim does. */
        need->volume = ledger_get(ledger, KIND_VOLUME, claim->volume_name);
        return need->volume || need->chosen_node ? NULL
                                                 : "is bound to a volume that does not exist";
    }
    need->class = ledger_get(ledger, KIND_STORAGE_CLASS, claim->terms.class_name);
    if (!need->class && *claim->terms.class_name && !claim->volume_name)
        return "names a storage class that does not exist";
    if (!need->class || !need->class->waits_for_pod || claim->volume_name)
        return "is not bound to a volume yet";
    if (!need->chosen_node)
        find_matches(attempt, need);
    return NULL;
}

static int smallest_claim_first(const void *left, const void *right)
{
    const struct claim *a = ((const struct claim_need *)left)->claim;
    const struct claim *b = ((const struct claim_need *)right)->claim;
    int order = compare64(a->terms.bytes, b->terms.bytes);
    return order ? order : strcmp(a->object.key, b->object.key);
}

bool claims_examine(const struct attempt *attempt, struct claim_needs *needs,
                    struct explanation *why)
{
    const struct pod *pod = attempt->pod;
    needs->count = pod->claim_count;
    needs->items = arena_alloc(attempt->arena, needs->count, sizeof *needs->items);
    for (size_t i = 0; i < needs->count; i++) {
        const char *problem = examine(attempt, &pod->claims[i], &needs->items[i]);
        if (problem)
            return explanation_refuse(why, WAIT_FOR_CLAIM, "volume claim %s %s", pod->claims[i].key,
                                      problem);
    }
    VEC_SORT(needs, smallest_claim_first);
    return true;
}

const struct claim *claims_find_taken(const struct attempt *attempt, struct claim_needs needs)
{
    for (size_t i = 0; i < needs.count; i++) {
        const struct claim *claim = needs.items[i].claim;
        if (!(claim->terms.access_modes & ACCESS_ONE_POD))
            continue;
        LIST_FOR_EACH (link, groups_get(&attempt->ledger->claim_users, claim->object.key)) {
            if (!CONTAINER_OF(link, struct claim_use, among_users)->pod->lifted)
                return claim;
        }
    }
    return NULL;
}

#include "model/node.h"

#include <string.h>

#include "base/number.h"

static struct account *find_account(const struct node *node, const char *resource)
{
    for (size_t i = 0; i < node->accounts.count; i++) {
        if (strcmp(node->accounts.items[i].resource, resource) == 0)
            return &node->accounts.items[i];
    }
    return NULL;
}

static struct account *open_account(struct node *node, const char *resource)
{
    struct account *account = find_account(node, resource);
    if (account)
        return account;
    VEC_PUSH(&node->accounts, (struct account){.resource = mem_strdup(resource)});
    return &node->accounts.items[node->accounts.count - 1];
}

int64_t node_free(const struct node *node, const char *resource)
{
    const struct account *account = find_account(node, resource);
    return account ? account->allocatable - add64(account->booked, account->held) : 0;
}

struct share node_card_used(const struct node *node, size_t card)
{
    return share_add(node->booked[card], node->held[card]);
}

struct share node_card_free(const struct node *node, size_t card)
{
    return share_subtract(node->spec->cards[card].capacity, node_card_used(node, card));
}

bool node_card_is_healthy(const struct node *node, size_t card)
{
    return node->spec->cards[card].healthy && !(node->barred >> card & 1);
}

const struct stock *node_stock(const struct node_spec *spec, const struct family *family)
{
    for (size_t i = 0; i < spec->stock_count; i++) {
        if (spec->stocks[i].family == family)
            return &spec->stocks[i];
    }
    return NULL;
}

enum handover node_handover(const struct node_spec *spec, const struct shape *shape)
{
    const struct stock *stock = node_stock(spec, shape->family);
    if (!stock || stock->handover == HANDOVER_FREE)
        return HANDOVER_FREE;
    return shape->asked_as->bound_in_order ? HANDOVER_IN_ORDER : stock->handover;
}

bool node_stalls(const struct node *node, const struct shape *shape)
{
    return node->stalled && node_handover(node->spec, shape) == HANDOVER_LOCKED;
}

const char *node_inventory_fault(const struct node_spec *spec)
{
    for (size_t i = 0; i < spec->stock_count; i++) {
        if (spec->stocks[i].fault)
            return spec->stocks[i].fault;
    }
    return NULL;
}

int64_t node_counted_cards(const struct node_spec *spec)
{
    int64_t count = 0;
    for (size_t i = 0; i < spec->stock_count; i++) {
        const struct stock *stock = &spec->stocks[i];
        if (stock->inventory == INVENTORY_NONE)
            count = add64(count, resources_get(spec->allocatable, stock->family->resource));
    }
    return count;
}

static bool resources_are_equal(struct resources a, struct resources b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++)
        equal =
            text_equal(a.items[i].name, b.items[i].name) && a.items[i].amount == b.items[i].amount;
    return equal;
}

static bool stocks_are_alike(const struct stock *a, const struct stock *b)
{
    return a->family == b->family && a->inventory == b->inventory && a->count == b->count &&
           a->has_partitions == b->has_partitions;
}

bool node_specs_are_alike(const struct node_spec *a, const struct node_spec *b)
{
    bool alike = a->stock_count == b->stock_count && a->card_count == b->card_count &&
                 resources_are_equal(a->allocatable, b->allocatable);
    for (size_t i = 0; alike && i < a->stock_count; i++)
        alike = stocks_are_alike(&a->stocks[i], &b->stocks[i]);
    for (size_t i = 0; alike && i < a->card_count; i++)
        alike = text_equal(a->cards[i].type, b->cards[i].type) &&
                share_equal(a->cards[i].capacity, b->cards[i].capacity);
    return alike;
}

size_t node_find_card(const struct node_spec *spec, const struct family *family, const char *id)
{
    size_t card = 0;
    while (card < spec->card_count &&
           (spec->cards[card].family != family || strcmp(spec->cards[card].id, id) != 0))
        card++;
    return card;
}

const struct card *node_card_of(const struct pod *pod, const struct grant *grant)
{
    const struct node_spec *spec = pod->node ? pod->node->spec : NULL;
    size_t card = spec ? node_find_card(spec, pod->shape->family, grant->card_id) : 0;
    return spec && card < spec->card_count ? &spec->cards[card] : NULL;
}

static bool is_unrecorded(const struct node *node, const struct pod *pod)
{
    const struct shape *shape = pod->shape;
    if (!node->spec || !shape->cards.count || pod->holding.grants.count)
        return false;
    if (shape->mixes_families)
        return node->spec->card_count > 0;
    const struct stock *stock = node_stock(node->spec, shape->family);
    return stock && stock->inventory == INVENTORY_LISTED && !shape->family->kubelet_picks;
}

const struct pod *node_unrecorded_pod(const struct node *node)
{
    if (!node->unrecorded_pods)
        return NULL;
    const struct pod *first = NULL;
    LIST_FOR_EACH (link, &node->pods) {
        const struct pod *pod = pod_on_node(link);
        if (is_unrecorded(node, pod) && (!first || pod_compare_names(pod, first) < 0))
            first = pod;
    }
    return first;
}

/* A charge to a card that the node no longer lists counts again when the card returns. */
static void charge_cards(struct node *node, const struct pod *pod,
                         struct share (*apply)(struct share, struct share))
{
    struct share *shares = pod->tentative ? node->held : node->booked;
    for (size_t i = 0; node->spec && i < pod->holding.charge_count; i++) {
        const struct charge *charge = &pod->holding.charges[i];
        size_t card = node_find_card(node->spec, pod->shape->family, charge->card_id);
        if (card < node->spec->card_count)
            shares[card] = apply(shares[card], charge->share);
    }
}

static int64_t *sum_for(struct account *account, const struct pod *pod)
{
    return pod->tentative ? &account->held : &account->booked;
}

static void charge(struct node *node, const struct pod *pod)
{
    struct resources requests = pod->shape->requests;
    for (size_t i = 0; i < requests.count; i++) {
        int64_t *sum = sum_for(open_account(node, requests.items[i].name), pod);
        *sum = add64(*sum, requests.items[i].amount);
    }
    charge_cards(node, pod, share_add);
    node->unrecorded_pods += is_unrecorded(node, pod);
}

/* Returns false if a sum had saturated, so that subtracting from it would drift. */
static bool refund(struct node *node, const struct pod *pod)
{
    struct resources requests = pod->shape->requests;
    for (size_t i = 0; i < requests.count; i++) {
        struct account *account = open_account(node, requests.items[i].name);
        int64_t *sum = sum_for(account, pod);
        if (*sum == INT64_MAX)
            return false;
        *sum -= requests.items[i].amount;
        if (!account->booked && !account->held && !account->allocatable) {
            free(account->resource);
            VEC_REMOVE(&node->accounts, (size_t)(account - node->accounts.items));
        }
    }
    charge_cards(node, pod, share_subtract);
    node->unrecorded_pods -= is_unrecorded(node, pod);
    return true;
}

void node_clear_books(struct node *node)
{
    for (size_t i = 0; i < node->accounts.count; i++)
        free(node->accounts.items[i].resource);
    VEC_FREE(&node->accounts);
    free(node->booked);
    free(node->held);
    node->booked = node->held = NULL;
    node->unrecorded_pods = 0;
}

void node_set_spec(struct node *node, const struct node_spec *spec)
{
    node_clear_books(node);
    node->spec = spec;
    if (spec) {
        node->booked = mem_alloc(spec->card_count, sizeof *node->booked);
        node->held = mem_alloc(spec->card_count, sizeof *node->held);
        for (size_t i = 0; i < spec->allocatable.count; i++) {
            const struct resource *resource = &spec->allocatable.items[i];
            if (resource->amount)
                open_account(node, resource->name)->allocatable = resource->amount;
        }
    }
    LIST_FOR_EACH (link, &node->pods) {
        if (!pod_on_node(link)->lifted)
            charge(node, pod_on_node(link));
    }
}

void node_set_lifted(struct pod *pod, bool lifted)
{
    if (pod->lifted == lifted)
        return;
    pod->lifted = lifted;
    if (!lifted)
        charge(pod->node, pod);
    else if (!refund(pod->node, pod))
        node_set_spec(pod->node, pod->node->spec);
}

void node_book(struct node *node, struct pod *pod)
{
    list_append(&node->pods, &pod->on_node);
    charge(node, pod);
}

void node_unbook(struct node *node, struct pod *pod)
{
    list_remove(&pod->on_node);
    if (!refund(node, pod))
        node_set_spec(node, node->spec);
}

int node_compare_names(const void *a, const void *b)
{
    return strcmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

int pod_compare_names(const struct pod *a, const struct pod *b)
{
    int order = strcmp(a->object.ns, b->object.ns);
    if (!order)
        order = strcmp(a->object.name, b->object.name);
    return order ? order : strcmp(a->object.key, b->object.key);
}

int pod_pointers_by_name(const void *a, const void *b)
{
    return pod_compare_names(*(const struct pod *const *)a, *(const struct pod *const *)b);
}

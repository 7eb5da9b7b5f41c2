#include "sched/node_fit.h"

#include <string.h>

#include "base/number.h"
#include "sched/partitions.h"

static bool fail(struct miss *miss, enum cause cause)
{
    return missed(miss, (struct miss){.cause = cause});
}

static bool node_is_eligible(const struct shape *shape, const struct node_spec *spec,
                             struct miss *miss)
{
    if (spec->object.fault)
        return fail(miss, CAUSE_MALFORMED_NODE);
    if (spec->set_aside)
        return fail(miss, CAUSE_SET_ASIDE);
    if (!selector_matches(shape->node_labels, spec->labels))
        return fail(miss, CAUSE_NODE_SELECTOR);
    if (!node_selector_matches(shape->node_affinity, spec->object.name, spec->labels))
        return fail(miss, CAUSE_NODE_AFFINITY);
    const struct taint *taint = taints_find_barrier(spec->taints, shape->tolerations);
    return !taint || missed(miss, (struct miss){CAUSE_TAINT, .taint = taint});
}

static bool resource_fits(const struct resource *request, const struct node *node,
                          struct miss *miss)
{
    int64_t left = node_free(node, request->name);
    return request->amount <= left ||
           missed(miss, (struct miss){CAUSE_RESOURCE, .resource = request, .nearest = left});
}

static bool resources_fit(const struct shape *shape, const struct node *node, struct miss *miss)
{
    for (size_t i = 0; i < shape->requests.count; i++) {
        if (!resource_fits(&shape->requests.items[i], node, miss))
            return false;
    }
    return true;
}

static bool ports_clash(const struct host_port *a, const struct host_port *b)
{
    return a->number == b->number && text_equal(a->protocol, b->protocol) &&
           (!a->address || !b->address || text_equal(a->address, b->address));
}

static bool disks_clash(const struct inline_disk *a, const struct inline_disk *b)
{
    return a->id && text_equal(a->id, b->id) && !(a->read_only && b->read_only);
}

static bool can_live_with(const struct shape *shape, const struct shape *other, struct miss *miss)
{
    for (size_t i = 0; i < shape->port_count; i++) {
        for (size_t j = 0; j < other->port_count; j++) {
            if (ports_clash(&shape->ports[i], &other->ports[j]))
                return missed(miss, (struct miss){CAUSE_HOST_PORT, .port = &shape->ports[i]});
        }
    }
    for (size_t i = 0; i < shape->disk_count; i++) {
        for (size_t j = 0; j < other->disk_count; j++) {
            if (disks_clash(&shape->disks[i], &other->disks[j]))
                return missed(miss,
                              (struct miss){CAUSE_DISK_IN_USE, .subject = shape->disks[i].id});
        }
    }
    return true;
}

/* The clash that is named is that with the first pod by name, whatever order they came in. */
static bool ports_and_disks_fit(const struct shape *shape, const struct node *node,
                                struct miss *miss)
{
    const struct pod *rival = NULL;
    if (!shape->port_count && !shape->disk_count)
        return true;
    LIST_FOR_EACH (link, &node->pods) {
        const struct pod *other = pod_on_node(link);
        if (!other->lifted && (!rival || pod_compare_names(other, rival) < 0) &&
            !can_live_with(shape, other->shape, miss))
            rival = other;
    }
    return !rival;
}

/* Where cards are only counted the kubelet picks them, so nothing about them can be promised. */
static bool needs_inventory(const struct shape *shape)
{
    const struct card_filter *filter = &shape->card_filter;
    for (size_t i = 0; i < shape->cards.count; i++) {
        const struct card_request *request = &shape->cards.items[i];
        if (!request->plain || (filter->same_numa && request->count > 1))
            return true;
    }
    return filter->types.count || filter->not_types.count || filter->ids.count ||
           filter->not_ids.count || filter->modes;
}

static bool counted_cards_fit(const struct shape *shape, const struct node *node,
                              struct share quota, struct miss *miss)
{
    const char *resource = shape->asked_as->resource;
    if (!resources_get(node->spec->allocatable, resource) && !node_free(node, resource))
        return fail(miss, CAUSE_NO_CARDS);
    if (needs_inventory(shape))
        return fail(miss, CAUSE_NO_INVENTORY);
    bool within_quota = quota.memory_mib > 0 && quota.cores >= shape->card_count * WHOLE_PERCENT;
    return within_quota || fail(miss, CAUSE_QUOTA);
}

/* Whether the node's plugin takes the words that the pod asks in. */
static bool is_handed_out(const struct shape *shape, const struct node *node,
                          const struct stock *stock)
{
    return shape->asked_as == stock->listed_as ||
           (stock->listed_as == stock->family &&
            resources_get(node->spec->allocatable, shape->asked_as->resource));
}

static bool cards_fit(const struct shape *shape, const struct node *node, struct share quota,
                      struct effort *effort, struct card_choice *choice, struct miss *miss)
{
    for (size_t i = 0; i < shape->cards.count; i++)
        choice->cards[i] = 0;
    choice->pick_count = 0;
    if (!shape->cards.count)
        return true;
    const struct stock *stock = node_stock(node->spec, shape->family);
    if (!stock || stock->inventory == INVENTORY_NONE)
        return counted_cards_fit(shape, node, quota, miss);
    if (stock->withdrawn || !is_handed_out(shape, node, stock))
        return fail(miss, CAUSE_NO_CARDS);
    if (stock->inventory == INVENTORY_EXCLUDED)
        return fail(miss, CAUSE_EXCLUDED);
    if (stock->inventory == INVENTORY_UNREADABLE)
        return fail(miss, CAUSE_UNREADABLE_INVENTORY);
    if (node->unrecorded_pods)
        return fail(miss, CAUSE_UNREADABLE_RECORD);
    if (card_search(shape, node, quota, effort, choice, miss))
        return true;
    /* Only the cards' own plugin can make a partition. */
    if (!stock->has_partitions || shape->asked_as != shape->family)
        return false;
    /* Of the two kinds of card, the one that passed more tests tells the pod's owner more. */
    struct miss by_software = *miss;
    return partition_search(shape, node, quota, effort, choice, miss) ||
           (by_software.cause > miss->cause && missed(miss, by_software));
}

bool node_fits(const struct shape *shape, const struct node *node, struct share quota,
               struct effort *effort, struct card_choice *choice, struct miss *miss)
{
    /* Cards come before other resources because their misses tell a pod's owner more. */
    return node_is_eligible(shape, node->spec, miss) &&
           cards_fit(shape, node, quota, effort, choice, miss) &&
           resources_fit(shape, node, miss) && ports_and_disks_fit(shape, node, miss);
}

bool node_could_fit(const struct shape *shape, const struct node *node, struct effort *effort)
{
    struct card_choice choice;
    struct miss miss;
    return node->spec && node_is_eligible(shape, node->spec, &miss) &&
           resources_fit(shape, node, &miss) && ports_and_disks_fit(shape, node, &miss) &&
           cards_fit(shape, node, NO_QUOTA, effort, &choice, &miss);
}

static bool cards_suit(const struct shape *shape, const struct node_spec *spec)
{
    const struct stock *stock = node_stock(spec, shape->family);
    if (!stock || stock->inventory == INVENTORY_NONE)
        return !needs_inventory(shape);
    for (size_t i = 0; !stock->has_partitions && i < shape->cards.count; i++) {
        if (shape->cards.items[i].count > (int64_t)stock->count)
            return false;
        int64_t suitable = 0;
        for (size_t card = stock->first; card < stock->first + stock->count; card++)
            suitable += card_suits(shape, &shape->cards.items[i], &spec->cards[card]);
        if (suitable < shape->cards.items[i].count)
            return false;
    }
    return true;
}

bool node_hardware_suits(const struct shape *shape, const struct node_spec *spec)
{
    for (size_t i = 0; i < shape->requests.count; i++) {
        const struct resource *request = &shape->requests.items[i];
        if (request->amount > resources_get(spec->allocatable, request->name))
            return false;
    }
    return !shape->cards.count || cards_suit(shape, spec);
}

bool node_is_selected(const struct shape *shape, const struct node_spec *spec)
{
    return selector_matches(shape->node_labels, spec->labels) &&
           node_selector_matches(shape->node_affinity, spec->object.name, spec->labels);
}

bool node_suits(const struct shape *shape, const struct node_spec *spec)
{
    return node_is_selected(shape, spec) && node_hardware_suits(shape, spec);
}

bool node_is_to_taste(const struct shape *shape, const struct node_spec *spec)
{
    struct miss miss;
    bool has_type = !spec->card_count;
    for (size_t i = 0; !has_type && i < spec->card_count; i++)
        has_type = card_filter_accepts_type(&shape->card_filter, spec->cards[i].type);
    return has_type && node_is_eligible(shape, spec, &miss);
}

bool node_could_ever_fit(const struct shape *shape, const struct node *node)
{
    return node->spec && node_is_to_taste(shape, node->spec) && node_suits(shape, node->spec);
}

/* By the cards' memory alone. */
static int64_t most_requests(const struct card_request *request, const struct node_spec *spec,
                             const struct stock *stock)
{
    int64_t slices = 0;
    for (size_t i = stock->first; i < stock->first + stock->count; i++) {
        int64_t slice_mib = card_request_share(request, &spec->cards[i]).memory_mib;
        if (!slice_mib)
            return INT64_MAX;
        slices = add64(slices, spec->cards[i].capacity.memory_mib / slice_mib);
    }
    return slices / max64(1, request->count);
}

int64_t node_most_pods(const struct shape *shape, const struct node *node)
{
    if (!node_could_ever_fit(shape, node))
        return 0;
    int64_t most = INT64_MAX;
    for (size_t i = 0; i < shape->requests.count; i++) {
        const struct resource *request = &shape->requests.items[i];
        most = min64(most, resources_get(node->spec->allocatable, request->name) / request->amount);
    }
    const struct stock *stock = node_stock(node->spec, shape->family);
    if (!stock || stock->inventory == INVENTORY_NONE || stock->has_partitions)
        return most;
    for (size_t i = 0; i < shape->cards.count; i++) {
        if (shape->cards.items[i].role == ROLE_LASTING)
            most = min64(most, most_requests(&shape->cards.items[i], node->spec, stock));
    }
    return most;
}

/* kube-scheduler is told to ignore these. Those that no node offers are some other extender's. */
static bool is_device(const struct shape *shape, const struct node *node, const char *resource)
{
    return (shape->family && text_equal(resource, shape->asked_as->resource)) ||
           (strchr(resource, '/') && resources_get(node->spec->allocatable, resource));
}

bool node_fits_devices(const struct shape *shape, const struct node *node, struct share quota,
                       struct effort *effort, struct card_choice *choice, struct miss *miss)
{
    if (!cards_fit(shape, node, quota, effort, choice, miss))
        return false;
    for (size_t i = 0; i < shape->requests.count; i++) {
        const struct resource *request = &shape->requests.items[i];
        if (is_device(shape, node, request->name) && !resource_fits(request, node, miss))
            return false;
    }
    return true;
}

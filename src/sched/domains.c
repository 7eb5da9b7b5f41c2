#include "sched/domains.h"

#include "base/log.h"
#include "base/number.h"
#include "model/hypernode.h"

/* For one HyperNode. A plain pattern takes one to three steps for each character of a name. */
#define MATCHING_STEPS_MAX 20000000

struct building {
    const struct ledger *ledger;
    bool *has;          /* By slot. */
    struct map visited; /* HyperNodes. A ring of them is then no harm. */
    int64_t steps;
};

static void add_members(struct building *building, const struct hypernode *hypernode);

static bool selects(struct building *building, const struct hypernode_member *member,
                    const char *name, struct labels labels)
{
    if (building->steps > MATCHING_STEPS_MAX)
        return false;
    if (member->pattern)
        return pattern_matches(member->pattern, name, &building->steps);
    for (size_t i = 0; i < member->labels->count; i++)
        building->steps += 1 + (int64_t)member->labels->items[i].values.count;
    return selector_matches(*member->labels, labels);
}

static void add_matching(struct building *building, const struct hypernode_member *member)
{
    const struct ledger *ledger = building->ledger;
    for (size_t slot = 0; !member->is_hypernode && slot < ledger->nodes.count; slot++) {
        const struct node *node = ledger->nodes.items[slot];
        building->has[slot] |=
            node->spec && selects(building, member, node->name, node->spec->labels);
    }
    for (const struct map_entry *entry = NULL;
         member->is_hypernode && (entry = map_next(&ledger->objects[KIND_HYPERNODE], entry));) {
        const struct hypernode *child = entry->value;
        if (selects(building, member, child->object.name, child->labels))
            add_members(building, child);
    }
}

static void add_member(struct building *building, const struct hypernode_member *member)
{
    const struct ledger *ledger = building->ledger;
    if (!member->name) {
        add_matching(building, member);
    } else if (member->is_hypernode) {
        add_members(building, ledger_get(ledger, KIND_HYPERNODE, member->name));
    } else if (ledger_get(ledger, KIND_NODE, member->name)) {
        building->has[((const struct node *)map_get(&ledger->nodes_by_name, member->name))->slot] =
            true;
    }
}

static void add_members(struct building *building, const struct hypernode *hypernode)
{
    if (!hypernode || hypernode->object.fault ||
        map_get(&building->visited, hypernode->object.name))
        return;
    map_put(&building->visited, hypernode->object.name, building);
    for (size_t i = 0; i < hypernode->member_count; i++)
        add_member(building, &hypernode->members[i]);
}

static struct domain *resolve(const struct ledger *ledger, const struct hypernode *hypernode,
                              struct arena *arena)
{
    struct building building = {ledger,
                                .has = mem_alloc(ledger->nodes.count, sizeof *building.has)};
    add_members(&building, hypernode);
    bool is_whole = building.steps <= MATCHING_STEPS_MAX;
    if (!is_whole)
        log_warn("HyperNode %s has no members: matching them takes more than %d steps",
                 hypernode->object.name, MATCHING_STEPS_MAX);
    VEC(size_t) slots = {0};
    for (size_t slot = 0; is_whole && slot < ledger->nodes.count; slot++) {
        if (building.has[slot])
            VEC_PUSH(&slots, slot);
    }
    const struct domain domain = {arena_strdup(arena, hypernode->object.name), hypernode->tier,
                                  arena_strdup(arena, hypernode->tier_name),
                                  ARENA_COPY(arena, &slots), slots.count};
    VEC_FREE(&slots);
    free(building.has);
    map_free(&building.visited);
    return arena_copy(arena, &domain, 1, sizeof domain);
}

/* The first pass counts each value's nodes, and the second lists them. */
static struct domain_list by_label(const struct ledger *ledger, const char *key, int64_t tier,
                                   struct arena *arena)
{
    struct domain_list list = {arena_alloc(arena, ledger->nodes.count, sizeof *list.items), 0};
    struct domain **of_slot = mem_alloc(ledger->nodes.count, sizeof *of_slot);
    struct map by_value = {0};
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        const struct node_spec *node = ledger->nodes.items[slot]->spec;
        const char *value = node ? labels_get(node->labels, key) : NULL;
        struct domain *domain = value ? map_get(&by_value, value) : NULL;
        if (value && !domain) {
            list.items[list.count++] = domain = arena_alloc(arena, 1, sizeof *domain);
            *domain =
                (struct domain){arena_printf(arena, "%s=%s", key, value), tier, .tier_name = key};
            map_put(&by_value, value, domain);
        }
        if (domain)
            domain->slot_count++;
        of_slot[slot] = domain;
    }
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        struct domain *domain = of_slot[slot];
        if (domain && !domain->slots) {
            domain->slots = arena_alloc(arena, domain->slot_count, sizeof *domain->slots);
            domain->slot_count = 0;
        }
        if (domain)
            domain->slots[domain->slot_count++] = slot;
    }
    map_free(&by_value);
    free(of_slot);
    return list;
}

static void refresh(struct domains *domains, const struct ledger *ledger,
                    struct strings tier_labels)
{
    if (domains->is_built && ledger->changed[KIND_NODE] <= domains->as_of &&
        ledger->changed[KIND_HYPERNODE] <= domains->as_of)
        return;
    domains_free(domains);
    domains->is_built = true;
    domains->as_of = ledger->clock;
    MAP_FOR_EACH (entry, &ledger->objects[KIND_HYPERNODE])
        VEC_PUSH(&domains->tiered, resolve(ledger, entry->value, &domains->arena));
    for (size_t i = 0; i < tier_labels.count; i++) {
        struct domain_list list =
            by_label(ledger, tier_labels.items[i], (int64_t)i + 1, &domains->arena);
        for (size_t j = 0; j < list.count; j++)
            VEC_PUSH(&domains->tiered, (struct domain *)list.items[j]);
    }
}

struct domain_list domains_within(struct domains *domains, const struct ledger *ledger,
                                  struct strings tier_labels, const struct closeness *closeness,
                                  struct arena *arena)
{
    refresh(domains, ledger, tier_labels);
    int64_t highest = closeness->tier_name ? INT64_MIN : closeness->tier;
    for (size_t i = 0; closeness->tier_name && i < domains->tiered.count; i++) {
        if (text_equal(domains->tiered.items[i]->tier_name, closeness->tier_name))
            highest = max64(highest, domains->tiered.items[i]->tier);
    }
    if (highest == INT64_MIN)
        return by_label(ledger, closeness->tier_name, 1, arena);
    struct domain_list list = {arena_alloc(arena, domains->tiered.count, sizeof *list.items), 0};
    for (size_t i = 0; i < domains->tiered.count; i++) {
        if (domains->tiered.items[i]->tier <= highest || !closeness->required)
            list.items[list.count++] = domains->tiered.items[i];
    }
    return list;
}

void domains_free(struct domains *domains)
{
    arena_free(&domains->arena);
    VEC_FREE(&domains->tiered);
    domains->is_built = false;
}

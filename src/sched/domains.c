#include "sched/domains.h"

#include <string.h>

#include "base/number.h"
#include "model/hypernode.h"

/* For one HyperNode's own members. A plain pattern takes up to three for a character of a name. */
#define MATCHING_STEPS_MAX 20000000

/* What a HyperNode selects by itself. It is worked out once, however many lie above it. */
struct selection {
    VEC(size_t) slots;
    VEC(const char *) children;
    int64_t steps;
};

struct gathering {
    const struct map *selections; /* By HyperNode. */
    bool *has;                    /* By slot. */
    struct map visited;           /* HyperNodes. A ring of them is then no harm. */
};

static bool is_over_budget(const struct selection *selection)
{
    return selection->steps > MATCHING_STEPS_MAX;
}

static bool selects(struct selection *selection, const struct hypernode_member *member,
                    const char *name, struct labels labels)
{
    if (is_over_budget(selection))
        return false;
    if (member->pattern)
        return pattern_matches(member->pattern, name, &selection->steps);
    for (size_t i = 0; i < member->labels->count; i++)
        selection->steps += 1 + (int64_t)member->labels->items[i].values.count;
    return selector_matches(*member->labels, labels);
}

static void select_nodes(struct selection *selection, const struct ledger *ledger,
                         const struct hypernode_member *member)
{
    const struct node *named = member->name ? map_get(&ledger->nodes_by_name, member->name) : NULL;
    if (named && named->spec)
        VEC_PUSH(&selection->slots, named->slot);
    for (size_t slot = 0; !member->name && slot < ledger->nodes.count; slot++) {
        const struct node *node = ledger->nodes.items[slot];
        if (node->spec && selects(selection, member, node->name, node->spec->labels))
            VEC_PUSH(&selection->slots, slot);
    }
}

static void select_children(struct selection *selection, const struct ledger *ledger,
                            const struct hypernode_member *member)
{
    if (member->name) {
        VEC_PUSH(&selection->children, member->name);
        return;
    }
    MAP_FOR_EACH (entry, &ledger->objects[KIND_HYPERNODE]) {
        const struct hypernode *child = entry->value;
        if (selects(selection, member, child->object.name, child->labels))
            VEC_PUSH(&selection->children, child->object.name);
    }
}

static struct selection *selection_of(const struct ledger *ledger,
                                      const struct hypernode *hypernode)
{
    struct selection *selection = mem_alloc(1, sizeof *selection);
    for (size_t i = 0; !hypernode->object.fault && i < hypernode->member_count; i++) {
        const struct hypernode_member *member = &hypernode->members[i];
        (member->is_hypernode ? select_children : select_nodes)(selection, ledger, member);
    }
    return selection;
}

static void selection_free(struct selection *selection)
{
    VEC_FREE(&selection->slots);
    VEC_FREE(&selection->children);
    free(selection);
}

static void gather(struct gathering *gathering, const char *name)
{
    const struct selection *selection = map_get(gathering->selections, name);
    if (!selection || is_over_budget(selection) || map_get(&gathering->visited, name))
        return;
    map_put(&gathering->visited, name, gathering);
    for (size_t i = 0; i < selection->slots.count; i++)
        gathering->has[selection->slots.items[i]] = true;
    for (size_t i = 0; i < selection->children.count; i++)
        gather(gathering, selection->children.items[i]);
}

static struct domain *resolve(struct domains *domains, const struct ledger *ledger,
                              const struct map *selections, const struct hypernode *hypernode)
{
    struct arena *arena = &domains->arena;
    const char *name = arena_strdup(arena, hypernode->object.name);
    if (is_over_budget(map_get(selections, name)) &&
        (!domains->too_costly || strcmp(name, domains->too_costly) < 0))
        domains->too_costly = name;
    struct gathering gathering = {selections,
                                  .has = mem_alloc(ledger->nodes.count, sizeof *gathering.has)};
    gather(&gathering, name);
    VEC(size_t) slots = {0};
    for (size_t slot = 0; slot < ledger->nodes.count; slot++) {
        if (gathering.has[slot])
            VEC_PUSH(&slots, slot);
    }
    const struct domain domain = {name, hypernode->tier, arena_strdup(arena, hypernode->tier_name),
                                  ARENA_COPY(arena, &slots), slots.count};
    VEC_FREE(&slots);
    free(gathering.has);
    map_free(&gathering.visited);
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

static void add_hypernodes(struct domains *domains, const struct ledger *ledger)
{
    struct map selections = {0};
    MAP_FOR_EACH (entry, &ledger->objects[KIND_HYPERNODE]) {
        const struct hypernode *hypernode = entry->value;
        map_put(&selections, hypernode->object.name, selection_of(ledger, hypernode));
    }
    MAP_FOR_EACH (entry, &ledger->objects[KIND_HYPERNODE])
        VEC_PUSH(&domains->tiered, resolve(domains, ledger, &selections, entry->value));
    MAP_FOR_EACH (entry, &selections)
        selection_free(entry->value);
    map_free(&selections);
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
    add_hypernodes(domains, ledger);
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
    domains->too_costly = NULL;
}

#include "model/roster.h"

#include "base/number.h"

/* As in Volcano, roles count only if the gang's minimum covers them all. */
static void add_roles(struct roster *roster, const struct gang_spec *spec)
{
    int64_t sum = 0;
    roster->roles = arena_alloc(&roster->arena, spec->role_count, sizeof *roster->roles);
    for (size_t i = 0; i < spec->role_count; i++) {
        roster->roles[i] = (struct squad){spec->roles[i].role, .least = spec->roles[i].least};
        sum += spec->roles[i].least;
    }
    roster->role_count = sum <= spec->least ? spec->role_count : 0;
}

static void add_rules(struct roster *roster, const struct gang_spec *spec)
{
    roster->rule_count = spec->part_count;
    roster->whole_parts =
        arena_alloc(&roster->arena, spec->part_count, sizeof *roster->whole_parts);
    for (size_t i = 0; i < spec->part_count; i++)
        roster->whole_parts[i] =
            (struct squad){spec->parts[i].name, .least = spec->parts[i].least_parts};
}

void roster_init(struct roster *roster, const struct gang *gang, member_test *counts,
                 const void *context)
{
    *roster = (struct roster){gang, .all.least = gang->least};
    if (gang->spec && (gang->spec->role_count || gang->spec->part_count)) {
        add_roles(roster, gang->spec);
        add_rules(roster, gang->spec);
    }
    LIST_FOR_EACH (link, &gang->members) {
        const struct pod *pod = gang_member(link);
        if (pod->succeeded || (!pod->stand_in && counts(pod, context)))
            roster_count(roster, roster_post(roster, pod), 1);
    }
    if (gang_succeeded_gone(gang)) { /* Their roles and parts have gone with them. */
        roster->all.placed += gang_succeeded_gone(gang);
        roster->role_count = roster->rule_count = 0;
    }
}

void roster_free(struct roster *roster)
{
    map_free(&roster->parts);
    arena_free(&roster->arena);
}

/* Appends the part's name, and returns false if the rule does not select the pod. */
static bool name_part(const struct part_rule *rule, const struct pod *pod, struct buf *name)
{
    if (rule->labels ? !selector_matches(*rule->labels, pod->labels) : !rule->keys.count)
        return false;
    buf_append_text(name, rule->name);
    for (size_t i = 0; i < rule->keys.count; i++) {
        const char *value = labels_get(pod->labels, rule->keys.items[i]);
        if (!value)
            return false;
        buf_printf(name, "/%s", value);
    }
    return true;
}

static struct squad *open_part(struct roster *roster, const struct part_rule *rule,
                               const char *name)
{
    struct squad *part = map_get(&roster->parts, name);
    if (!part) {
        part = arena_alloc(&roster->arena, 1, sizeof *part);
        *part = (struct squad){arena_strdup(&roster->arena, name), rule->size, .rule = rule};
        map_put(&roster->parts, part->name, part);
    }
    return part;
}

struct post roster_post(struct roster *roster, const struct pod *pod)
{
    struct post post = {0};
    for (size_t i = 0; !post.role && i < roster->role_count; i++) {
        if (text_equal(roster->roles[i].name, pod->role))
            post.role = &roster->roles[i];
    }
    for (size_t i = 0; !post.part && i < roster->rule_count; i++) {
        const struct part_rule *rule = &roster->gang->spec->parts[i];
        struct buf name = {0};
        if (name_part(rule, pod, &name))
            post.part = open_part(roster, rule, buf_text(&name));
        buf_free(&name);
    }
    return post;
}

static struct squad *whole_parts_like(const struct roster *roster, const struct squad *part)
{
    return &roster->whole_parts[part->rule - roster->gang->spec->parts];
}

void roster_count(struct roster *roster, struct post post, int64_t change)
{
    roster->all.placed += change;
    if (post.role)
        post.role->placed += change;
    if (!post.part)
        return;
    bool was_short = squad_is_short(post.part);
    post.part->placed += change;
    whole_parts_like(roster, post.part)->placed += was_short - squad_is_short(post.part);
}

const struct squad *roster_shortfall(const struct roster *roster)
{
    if (squad_is_short(&roster->all))
        return &roster->all;
    for (size_t i = 0; i < roster->role_count; i++) {
        if (squad_is_short(&roster->roles[i]))
            return &roster->roles[i];
    }
    for (size_t i = 0; i < roster->rule_count; i++) {
        if (squad_is_short(&roster->whole_parts[i]))
            return &roster->whole_parts[i];
    }
    return NULL;
}

static int64_t gap(const struct squad *squad)
{
    return max64(0, squad->least - squad->placed);
}

static int64_t missing_from_parts(const struct roster *roster, const struct part_rule *rule,
                                  int64_t parts)
{
    int64_t missing = parts * rule->size;
    MAP_FOR_EACH (entry, &roster->parts) {
        const struct squad *part = entry->value;
        missing -= part->rule == rule && squad_is_short(part) ? part->placed : 0;
    }
    return max64(parts, missing);
}

int64_t roster_missing(const struct roster *roster)
{
    int64_t by_roles = 0;
    int64_t by_parts = 0;
    for (size_t i = 0; i < roster->role_count; i++)
        by_roles += gap(&roster->roles[i]);
    for (size_t i = 0; i < roster->rule_count; i++)
        by_parts = add64(by_parts, missing_from_parts(roster, &roster->gang->spec->parts[i],
                                                      gap(&roster->whole_parts[i])));
    return max64(gap(&roster->all), max64(by_roles, by_parts));
}

bool roster_lacks_parts(const struct roster *roster, const struct squad *part)
{
    return squad_is_short(whole_parts_like(roster, part));
}

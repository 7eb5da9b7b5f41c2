#include "model/groups.h"

#include <stdlib.h>

#include "base/check.h"
#include "base/mem.h"

struct group {
    struct list members;
    char *name;
};

void groups_join(struct groups *groups, const char *name, struct link *member)
{
    struct group *group = map_get(&groups->by_name, name);
    if (!group) {
        group = mem_alloc(1, sizeof *group);
        group->name = mem_strdup(name);
        map_put(&groups->by_name, group->name, group);
    }
    list_append(&group->members, member);
}

void groups_leave(struct groups *groups, struct link *member)
{
    struct group *group = CONTAINER_OF(member->list, struct group, members);
    list_remove(member);
    if (group->members.count)
        return;
    map_remove(&groups->by_name, group->name);
    free(group->name);
    free(group);
}

const struct list *groups_get(const struct groups *groups, const char *name)
{
    static const struct list none;
    const struct group *group = map_get(&groups->by_name, name);
    return group ? &group->members : &none;
}

const struct list *groups_members(const struct map_entry *entry)
{
    return &((const struct group *)entry->value)->members;
}

void groups_free(struct groups *groups)
{
    CHECK(!groups->by_name.count);
    map_free(&groups->by_name);
}

/* An index from strings to lists, such as from a storage class to its volumes. */
#pragma once

#include "base/list.h"
#include "base/map.h"

/* All zero is empty. It needs freeing only once every member has left. */
struct groups {
    struct map by_name;
};

void groups_join(struct groups *groups, const char *name, struct link *member);
void groups_leave(struct groups *groups, struct link *member);

/* Never NULL. The members are in order of arrival, which must not reach a decision. */
const struct list *groups_get(const struct groups *groups, const char *name);

/* The members of a group, given its entry in `by_name`. */
const struct list *groups_members(const struct map_entry *entry);

void groups_free(struct groups *groups);

/*
 * Fills in a template, which is a tree. Values take the place of values, so no text of a user's is
 * ever parsed.
 *
 *   ${a.b}              the value at that path. In a list, a step is the `name` of an item.
 *   ${a.b|f}            what the filter f makes of that path
 *   ${part.x}           the template x of the parts, filled in
 *   x-${a}-y            text
 *   when:, unless:      a path or a list of them; the mapping counts only if all are set, or none.
 *                       "a == text" compares.
 *   value:              the mapping stands for this
 *   first: [...]        for the first of these that is something
 *   over: ...           its members are laid over this mapping, or these
 *
 * What is absent or empty counts as nothing, and so does text that names it. Such an item is left
 * out of its list or mapping. A list within a list is spliced into it.
 */
#pragma once

#include "base/json.h"

struct scope;

/* Returns a new value or NULL. */
typedef json_t *template_filter(struct scope *scope, const char *name, const char *path);

struct scope {
    const json_t *parts;
    json_t *values;
    json_t *unread; /* A copy of some of the values. Each is struck out when it is read. */
    template_filter *filter;
};

json_t *template_fill(struct scope *scope, const json_t *template); /* New; NULL for nothing. */

/* Whether the `when` and `unless` of a mapping are met. */
bool template_applies(struct scope *scope, const json_t *template);

/* Both borrow, and return NULL for nothing. The second counts as reading. */
json_t *tree_at(const json_t *root, const char *path);
json_t *scope_get(struct scope *scope, const char *path);

bool tree_is_empty(const json_t *value);

/* Of a member, or NULL. */
static inline const char *tree_text(const json_t *root, const char *path)
{
    return json_string_value(tree_at(root, path));
}

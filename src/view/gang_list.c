#include "view/gang_list.h"

#include <string.h>

static int by_name(const void *left, const void *right)
{
    const struct gang *a = ((const struct listed_gang *)left)->gang;
    const struct gang *b = ((const struct listed_gang *)right)->gang;
    int order = strcmp(a->asked.spec_key, b->asked.spec_key);
    return order ? order : strcmp(a->key, b->key);
}

struct listed_gang *gang_list(const struct gangs *gangs, struct arena *arena)
{
    struct listed_gang *list = arena_alloc(arena, gangs->by_key.count + 1, sizeof *list);
    size_t count = 0;
    MAP_FOR_EACH (entry, &gangs->by_key) {
        const struct gang *gang = entry->value;
        if (!gang->is_real)
            continue;
        const char *key = gang->asked.spec_key;
        int ns_length = (int)strcspn(key, "/");
        list[count++] = (struct listed_gang){gang, arena_printf(arena, "%.*s", ns_length, key),
                                             key + ns_length + 1};
    }
    sort(list, count, sizeof *list, by_name);
    return list;
}

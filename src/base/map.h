/* A hash table from strings to pointers. All zero is an empty one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map_entry {
    const char *key; /* Borrowed, usually from the value; NULL in a free entry. */
    void *value;
    uint64_t hash;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* Visits in hash order, which must never reach a decision. The body must not change the map. */
#define MAP_FOR_EACH(each, map)                                                                    \
    for (const struct map_entry *(each) = map_next(map, NULL); (each); (each) = map_next(map, each))

void *map_get(const struct map *map, const char *key); /* NULL when absent. */
void map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key); /* Returns the value, or NULL. */
const struct map_entry *map_next(const struct map *map, const struct map_entry *after);
void map_free(struct map *map);

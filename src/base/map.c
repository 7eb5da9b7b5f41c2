/* Open addressing with linear probing, at most three quarters full, with no tombstones. */
#include "base/map.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "base/text.h"

#define FIRST_CAPACITY 8

/* The entry that holds `key`, or the free one where it would go. */
static struct map_entry *probe(const struct map *map, const char *key, uint64_t hash)
{
    size_t mask = map->capacity - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct map_entry *entry = &map->entries[i];
        if (!entry->key || (entry->hash == hash && strcmp(entry->key, key) == 0))
            return entry;
    }
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    map->entries = mem_alloc(map->capacity, sizeof *map->entries);
    MAP_FOR_EACH (entry, &old)
        *probe(map, entry->key, entry->hash) = *entry;
    free(old.entries);
}

void *map_get(const struct map *map, const char *key)
{
    return map->count ? probe(map, key, bytes_hash(key, strlen(key)))->value : NULL;
}

void map_put(struct map *map, const char *key, void *value)
{
    if (4 * (map->count + 1) > 3 * map->capacity)
        grow(map);
    uint64_t hash = bytes_hash(key, strlen(key));
    struct map_entry *entry = probe(map, key, hash);
    if (!entry->key)
        map->count++;
    *entry = (struct map_entry){key, value, hash};
}

/* Pulls back the entries that probed past `gap`, so that they can still be found. */
static void close_gap(struct map *map, size_t gap)
{
    size_t mask = map->capacity - 1;
    for (size_t i = (gap + 1) & mask; map->entries[i].key; i = (i + 1) & mask) {
        size_t from_home = (i - map->entries[i].hash) & mask;
        if (from_home >= ((i - gap) & mask)) {
            map->entries[gap] = map->entries[i];
            gap = i;
        }
    }
    map->entries[gap] = (struct map_entry){0};
}

void *map_remove(struct map *map, const char *key)
{
    if (!map->count)
        return NULL;
    struct map_entry *entry = probe(map, key, bytes_hash(key, strlen(key)));
    void *value = entry->value;
    if (entry->key) {
        close_gap(map, (size_t)(entry - map->entries));
        map->count--;
    }
    return value;
}

const struct map_entry *map_next(const struct map *map, const struct map_entry *after)
{
    for (size_t i = after ? (size_t)(after - map->entries) + 1 : 0; i < map->capacity; i++) {
        if (map->entries[i].key)
            return &map->entries[i];
    }
    return NULL;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

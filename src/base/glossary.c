#include "base/glossary.h"

#include <stdbool.h>
#include <string.h>

#define ENTRIES_MAX 128 /* They are searched one by one. */
#define FIRST_BYTES 360 /* What a Deployment needs. */

struct entry {
    struct entry *next;
    char text[];
};

struct glossary {
    struct arena arena; /* Owns the glossary itself. */
    struct map *shelf;  /* Or NULL. */
    const char *group;
    struct entry *entries;
    const void *record;
    size_t holders;
    int room; /* For entries. None once a second object has opened it. */
};

struct glossary *glossary_open(struct map *shelf, const char *group)
{
    struct glossary *glossary = map_get(shelf, group);
    if (glossary) {
        glossary->holders++;
        glossary->room = 0;
        return glossary;
    }
    struct arena arena = arena_tight(FIRST_BYTES);
    glossary = arena_alloc(&arena, 1, sizeof *glossary);
    *glossary = (struct glossary){arena, shelf, .holders = 1, .room = ENTRIES_MAX};
    glossary->group = arena_strdup(&glossary->arena, group);
    map_put(shelf, glossary->group, glossary);
    return glossary;
}

void glossary_release(struct glossary *glossary)
{
    if (!glossary || --glossary->holders > 0)
        return;
    if (glossary->shelf)
        map_remove(glossary->shelf, glossary->group);
    struct arena arena = glossary->arena;
    arena_free(&arena);
}

static bool matches(const char *known, const char *text)
{
    return known[0] == text[0] && strcmp(known, text) == 0;
}

const char *glossary_get(struct glossary *glossary, const char *text)
{
    if (!glossary)
        return NULL;
    if (matches(glossary->group, text))
        return glossary->group;
    for (const struct entry *entry = glossary->entries; entry; entry = entry->next) {
        if (matches(entry->text, text))
            return entry->text;
    }
    if (!glossary->room)
        return NULL;
    glossary->room--;
    size_t size = strlen(text) + 1;
    struct entry *entry = arena_alloc(&glossary->arena, 1, sizeof *entry + size);
    entry->next = glossary->entries;
    glossary->entries = entry;
    return memcpy(entry->text, text, size);
}

const void *glossary_record(struct glossary *glossary, const void *record, size_t size)
{
    if (glossary && !glossary->record && glossary->room)
        glossary->record = arena_copy(&glossary->arena, record, 1, size);
    return glossary ? glossary->record : NULL;
}

void glossary_shelf_free(struct map *shelf)
{
    MAP_FOR_EACH (entry, shelf)
        ((struct glossary *)entry->value)->shelf = NULL;
    map_free(shelf);
}

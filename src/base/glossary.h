/*
 * The texts that a group of objects have in common, kept once.
 *
 * The group's first object writes the glossary. Later ones use what it has and keep their own
 * copies of the rest, so it never grows, however long the group lives.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"

struct glossary;

/* Finds the group's glossary on the shelf or begins one, and holds it. */
struct glossary *glossary_open(struct map *shelf, const char *group);
void glossary_release(struct glossary *glossary); /* Accepts NULL. The last holder frees it. */

/* The glossary's copy, which lasts while it is held; or NULL. `glossary` may be NULL. */
const char *glossary_get(struct glossary *glossary, const char *text);

/* It also holds one record: a copy of the first that is offered, or NULL if it was full by then.
 * So a record may point to texts that glossary_get() was asked for before. */
const void *glossary_record(struct glossary *glossary, const void *record, size_t size);

/* Its glossaries live on until they are released. */
void glossary_shelf_free(struct map *shelf);

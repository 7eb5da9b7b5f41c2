/*
 * The folder that $ALLOT_STAND_IN_GPUS names. testbed/gpus.py writes it, and each call reads it.
 *
 *   facts             The driver's, as lines of key=value. Without it no driver is loaded.
 *   <slot>/facts      A card's. Slots count from 0, and keep their number when a card is removed.
 *   <slot>/events     Lines of "type data gpu-instance compute-instance", only ever appended.
 *   <slot>/gi<G>      A GPU instance, as "profile-id start size".
 *   <slot>/gi<G>.ci<C>       A compute instance, as its profile's id.
 *   <slot>/gi<G>.ci<C>.busy  Exists while a process uses it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define SLOTS_MAX 64
#define DRIVER_SLOT (-1)
#define ABSENT (-1)

struct facts {
    char text[4096];
};

struct word {
    char text[128];
};

struct path {
    char text[1024];
};

struct path slot_path(int slot, const char *name);
bool read_file(struct path path, char *text, size_t size);
bool write_file(struct path path, const char *text); /* No reader sees a part of it. */

bool facts_read(int slot, struct facts *facts);
struct word fact_word(const struct facts *facts, const char *key); /* Empty if absent. */
long long fact_number(const struct facts *facts, const char *key); /* Or ABSENT. */
struct word numbered(const char *prefix, unsigned number);

/* Reads numbers between spaces, and returns how many there were. */
size_t parse_numbers(const char *text, unsigned *numbers, size_t most);

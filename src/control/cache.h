/*
 * All the objects that a controller follows.
 *
 * It reads its own writes: an answer is put here at once, and older news from the watch does not
 * replace it. So what it shows never goes back in time, and no reconciler does a thing twice for
 * want of seeing it done.
 *
 * Each way to look objects up is a topic. A change is announced for every topic that it touches.
 */
#pragma once

#include "control/cached.h"
#include "model/groups.h"

enum lookup {
    BY_KEY,
    BY_OWNER,
    BY_INDEX,
};

/* Set the first two fields and zero the rest. */
struct cache {
    /* Optional. `named` is the object if the topic is its key, else NULL. It must not use the
     * cache. */
    void (*on_news)(void *context, const char *topic, const struct cached *named);
    void *context;
    struct map objects[API_KIND_COUNT]; /* By key. */
    struct groups by_topic;
    uint64_t listing[API_KIND_COUNT];
    bool is_absent[API_KIND_COUNT]; /* It is not served, or may not be read. */
};

#define INDEX_OF_PRESENCE "<served>" /* No object has it. It is the topic of `is_absent`. */

char *cache_topic(enum api_kind kind, enum lookup lookup,
                  const char *term); /* The caller frees it. */

struct cached *cache_get(const struct cache *cache, enum api_kind kind, const char *key);

/* BY_OWNER or BY_INDEX, in the arena, oldest first, and followed by NULL. */
struct cached **cache_find(const struct cache *cache, enum api_kind kind, enum lookup lookup,
                           const char *term, struct arena *arena);

void cache_put(struct cache *cache, struct cached *cached); /* Takes it over. */

/* For a deletion that has been accepted, which the watch may not show for a moment. */
void cache_note_deletion(struct cache *cache, struct cached *cached);

/* `version` is the deletion's. A pod that has ended by itself stays, as gone, for its Job may not
 * have seen the end yet. It is dropped when the Job forgets it, or goes. */
void cache_remove(struct cache *cache, enum api_kind kind, const char *key, int64_t version);
void cache_drop(struct cache *cache, struct cached *cached);

void cache_set_absent(struct cache *cache, enum api_kind kind, bool is_absent);

/* Between these, put every object of the kind as of `version`. The others are removed. */
void cache_begin_list(struct cache *cache, enum api_kind kind);
void cache_end_list(struct cache *cache, enum api_kind kind, int64_t version);

/* Whether a list of its kind has begun since it was put. */
static inline bool cache_listed_since(const struct cache *cache, const struct cached *cached)
{
    return cached->listing != cache->listing[cached->kind];
}

void cache_free(struct cache *cache);

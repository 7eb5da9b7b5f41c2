#include "control/cache.h"

#include <string.h>

#include "base/number.h"

char *cache_topic(enum api_kind kind, enum lookup lookup, const char *term)
{
    return text_printf("%d %d %s", (int)kind, (int)lookup, term);
}

struct cached *cache_get(const struct cache *cache, enum api_kind kind, const char *key)
{
    return map_get(&cache->objects[kind], key);
}

static int oldest_first(const void *left, const void *right)
{
    const struct cached *a = *(struct cached *const *)left;
    const struct cached *b = *(struct cached *const *)right;
    int order = compare64(a->created_ms, b->created_ms);
    return order ? order : strcmp(a->key, b->key);
}

struct cached **cache_find(const struct cache *cache, enum api_kind kind, enum lookup lookup,
                           const char *term, struct arena *arena)
{
    char *topic = cache_topic(kind, lookup, term);
    const struct list *members = groups_get(&cache->by_topic, topic);
    struct cached **found = arena_alloc(arena, members->count + 1, sizeof *found);
    size_t count = 0;
    LIST_FOR_EACH (link, members)
        found[count++] = lookup == BY_OWNER ? CONTAINER_OF(link, struct cached, by_owner)
                                            : CONTAINER_OF(link, struct cached, by_index);
    sort(found, count, sizeof *found, oldest_first);
    free(topic);
    return found;
}

static void announce(struct cache *cache, const struct cached *cached)
{
    const char *const terms[] = {
        [BY_KEY] = cached->key, [BY_OWNER] = cached->owner_uid, [BY_INDEX] = cached->index};
    for (enum lookup lookup = 0; cache->on_news && lookup < COUNT_OF(terms); lookup++) {
        char *topic = terms[lookup] ? cache_topic(cached->kind, lookup, terms[lookup]) : NULL;
        if (topic)
            cache->on_news(cache->context, topic, lookup == BY_KEY ? cached : NULL);
        free(topic);
    }
}

static void file_under(struct cache *cache, enum api_kind kind, enum lookup lookup,
                       const char *term, struct link *link)
{
    if (!term)
        return;
    char *topic = cache_topic(kind, lookup, term);
    groups_join(&cache->by_topic, topic, link);
    free(topic);
}

static void destroy(struct cache *cache, struct cached *cached)
{
    if (cached->owner_uid)
        groups_leave(&cache->by_topic, &cached->by_owner);
    if (cached->index)
        groups_leave(&cache->by_topic, &cached->by_index);
    cached_free(cached);
}

void cache_drop(struct cache *cache, struct cached *cached)
{
    destroy(cache, map_remove(&cache->objects[cached->kind], cached->key));
}

static void drop_gone_pods(struct cache *cache, const char *owner_uid)
{
    struct arena arena = {0};
    for (struct cached **pod = cache_find(cache, API_POD, BY_OWNER, owner_uid, &arena); *pod;
         pod++) {
        if ((*pod)->is_gone)
            cache_drop(cache, *pod);
    }
    arena_free(&arena);
}

static bool is_outrun(const struct cached *known, int64_t version)
{
    return known->is_ahead && version < known->version;
}

/* A list can overtake the answer to a write, as an answer can the watch. */
static bool is_old_news(const struct cached *known, const struct cached *cached)
{
    return cached->is_ahead ? cached->version <= known->version : is_outrun(known, cached->version);
}

/* What is known of the same object, and a later version may not say. */
static void inherit(struct cached *cached, const struct cached *known)
{
    cached->terminating |= known->terminating;
    if (cached->pod)
        cached->pod->ended_by_itself |= known->pod->ended_by_itself;
}

void cache_put(struct cache *cache, struct cached *cached)
{
    struct cached *known = cache_get(cache, cached->kind, cached->key);
    if (known && is_old_news(known, cached)) {
        cached_free(cached);
        return;
    }
    bool is_news = !known || known->digest != cached->digest || known->is_gone;
    if (known && text_equal(known->uid, cached->uid))
        inherit(cached, known);
    else if (known)
        drop_gone_pods(cache, known->uid);
    if (known && is_news)
        announce(cache, known);
    if (known)
        cache_drop(cache, known);
    cached->listing = cache->listing[cached->kind];
    map_put(&cache->objects[cached->kind], cached->key, cached);
    file_under(cache, cached->kind, BY_OWNER, cached->owner_uid, &cached->by_owner);
    file_under(cache, cached->kind, BY_INDEX, cached->index, &cached->by_index);
    if (is_news)
        announce(cache, cached);
}

void cache_note_deletion(struct cache *cache, struct cached *cached)
{
    if (!cached->terminating)
        announce(cache, cached);
    cached->terminating = true;
}

/* A pod's name is its Job's, then its task's and its index. */
static bool has_its_job(const struct cache *cache, const struct cached *pod)
{
    char *key = mem_strdup(pod->key);
    const struct cached *job = NULL;
    for (char *dash;
         !(job && text_equal(job->uid, pod->owner_uid)) && (dash = strrchr(key, '-'));) {
        *dash = '\0';
        job = cache_get(cache, API_JOB, key);
    }
    free(key);
    return job && text_equal(job->uid, pod->owner_uid);
}

void cache_remove(struct cache *cache, enum api_kind kind, const char *key, int64_t version)
{
    struct cached *known = cache_get(cache, kind, key);
    if (!known || known->is_gone || is_outrun(known, version))
        return;
    announce(cache, known);
    if (known->pod && known->pod->ended_by_itself && has_its_job(cache, known)) {
        known->is_gone = true;
        return;
    }
    drop_gone_pods(cache, known->uid);
    cache_drop(cache, known);
}

void cache_set_absent(struct cache *cache, enum api_kind kind, bool is_absent)
{
    if (cache->is_absent[kind] == is_absent)
        return;
    cache->is_absent[kind] = is_absent;
    announce(cache, &(struct cached){.kind = kind, .index = INDEX_OF_PRESENCE});
}

/* A list that begins now is at least as new as every answer so far. */
void cache_begin_list(struct cache *cache, enum api_kind kind)
{
    cache->listing[kind]++;
    MAP_FOR_EACH (entry, &cache->objects[kind])
        ((struct cached *)entry->value)->is_ahead = false;
}

void cache_end_list(struct cache *cache, enum api_kind kind, int64_t version)
{
    VEC(struct cached *) unlisted = {0};
    MAP_FOR_EACH (entry, &cache->objects[kind]) {
        struct cached *cached = entry->value;
        if (cached->is_ahead ? cached->version <= version : cache_listed_since(cache, cached))
            VEC_PUSH(&unlisted, cached);
    }
    VEC_SORT(&unlisted, oldest_first);
    for (size_t i = 0; i < unlisted.count; i++)
        cache_remove(cache, kind, unlisted.items[i]->key, version);
    VEC_FREE(&unlisted);
}

void cache_free(struct cache *cache)
{
    for (enum api_kind kind = 0; kind < API_KIND_COUNT; kind++) {
        MAP_FOR_EACH (entry, &cache->objects[kind])
            destroy(cache, entry->value);
        map_free(&cache->objects[kind]);
    }
    groups_free(&cache->by_topic);
}

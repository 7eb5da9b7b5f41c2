#include "daemon/mirror.h"

#include "base/number.h"

static int64_t version_reached(const struct mirror_feed *feed)
{
    int64_t version = 0;
    text_to_int(feed->watch.version, &version);
    return version;
}

static void on_begin_list(void *context)
{
    struct mirror_feed *feed = context;
    cache_begin_list(&feed->mirror->cache, feed->kind);
}

static void on_end_list(void *context)
{
    struct mirror_feed *feed = context;
    cache_set_absent(&feed->mirror->cache, feed->kind, feed->watch.denied);
    cache_end_list(&feed->mirror->cache, feed->kind,
                   feed->watch.denied ? NEVER : version_reached(feed));
}

static void on_put(void *context, const struct value *object)
{
    struct mirror_feed *feed = context;
    cache_put(&feed->mirror->cache,
              cached_decode_sharing(&feed->mirror->glossaries, feed->kind, object));
}

static void on_remove(void *context, const struct value *object)
{
    struct mirror_feed *feed = context;
    struct cached *last = cached_decode(feed->kind, object);
    cache_remove(&feed->mirror->cache, feed->kind, last->key, last->version);
    cached_free(last);
}

void mirror_init(struct mirror *mirror, struct platform *platform,
                 const struct mirrored_kind *kinds, size_t count, const char *local_ns,
                 int64_t watch_timeout_s)
{
    *mirror = (struct mirror){0};
    for (const struct mirrored_kind *each = kinds; each < kinds + count; each++) {
        const struct api_kind_info *info = &api_kinds[each->kind];
        struct mirror_feed *feed = &mirror->feeds[each->kind];
        const struct watch_options options = {
            .target = {info->api_version, info->resource, .ns = each->is_local ? local_ns : NULL},
            .field_selector = info->field_selector,
            .label_selector = info->label_selector,
            .lane = LANE_WATCH,
            .timeout_s = watch_timeout_s,
            .sink = {on_begin_list, on_end_list, on_put, on_remove, feed},
            .optional = each->optional,
            .role_is_known = &mirror->role_is_known,
        };
        feed->mirror = mirror;
        feed->kind = each->kind;
        watch_init(&feed->watch, platform, &options);
    }
}

void mirror_free(struct mirror *mirror)
{
    for (enum api_kind kind = 0; kind < API_KIND_COUNT; kind++) {
        if (mirror->feeds[kind].mirror)
            watch_free(&mirror->feeds[kind].watch);
    }
    cache_free(&mirror->cache);
    glossary_shelf_free(&mirror->glossaries);
}

int64_t mirror_tick(struct mirror *mirror)
{
    int64_t deadline_ms = NEVER;
    for (enum api_kind kind = 0; kind < API_KIND_COUNT; kind++) {
        if (mirror->feeds[kind].mirror)
            deadline_ms = min64(deadline_ms, watch_tick(&mirror->feeds[kind].watch));
    }
    return deadline_ms;
}

/* A kind that has just appeared is being listed once it has objects, though it still counts as
 * absent. */
bool mirror_is_loaded(const struct mirror *mirror)
{
    for (enum api_kind kind = 0; kind < API_KIND_COUNT; kind++) {
        const struct mirror_feed *feed = &mirror->feeds[kind];
        if (feed->mirror && !feed->watch.loaded &&
            (!feed->watch.denied || mirror->cache.objects[kind].count))
            return false;
    }
    return true;
}

void mirror_relist(struct mirror *mirror)
{
    for (enum api_kind kind = 0; kind < API_KIND_COUNT; kind++) {
        if (mirror->feeds[kind].mirror)
            watch_relist(&mirror->feeds[kind].watch);
    }
}

/* If the watch has come that far, the object may even have gone again. And of one that has left
 * the watch's selection, no end would ever be heard. */
void mirror_put_answer(struct mirror *mirror, enum api_kind kind, const struct value *object)
{
    const struct mirror_feed *feed = &mirror->feeds[kind];
    if (!feed->mirror || feed->watch.denied || object_version(object) <= version_reached(feed) ||
        !api_is_watched(kind, object))
        return;
    struct cached *cached = cached_decode_sharing(&mirror->glossaries, kind, object);
    cached->is_ahead = true;
    cache_put(&mirror->cache, cached);
}

#include "simulation/audit.h"

#include <string.h>

#include "dialect/kinds.h"
#include "simulation/plugin.h"
#include "support/fixture.h"
#include "support/recount.h"

static struct route route_to(struct store *store, const struct watch_options *options)
{
    char *path = api_path(options->target);
    const char *url =
        arena_printf(&store->arena, "%s?labelSelector=%s&fieldSelector=%s", path,
                     text_or(options->label_selector, ""), text_or(options->field_selector, ""));
    free(path);
    return route_parse(url, &store->arena);
}

static void load_kind(struct store *store, enum kind kind, struct sched *fresh)
{
    const struct kind_info *info = &kinds[kind];
    const struct route route =
        route_to(store, &(struct watch_options){.target = {info->api_version, info->resource,
                                                           .ns = info->only_namespace}});
    if (!route.resource)
        return;
    struct document document = {0};
    struct err err;
    STORE_FOR_EACH (object, store, route.resource) {
        const struct version *latest = store_latest(store, route.resource, name_of(object));
        if (route_selects(&route, latest))
            sched_put(
                fresh,
                object_decode(usual_dialect(), kind,
                              document_parse(&document, latest->json, strlen(latest->json), &err)),
                0);
    }
    document_free(&document);
}

static bool has_same_objects(const struct ledger *running, const struct ledger *fresh,
                             struct err *err)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (running->objects[kind].count != fresh->objects[kind].count)
            return err_set(err, "it sees too many or too few %s", kinds[kind].resource);
        MAP_FOR_EACH (entry, &fresh->objects[kind]) {
            const struct object *known = ledger_get(running, kind, entry->key);
            if (!known || known->digest != ((struct object *)entry->value)->digest)
                return err_set(err, "its view of %s is stale", kinds[kind].resource);
        }
    }
    return true;
}

static bool scheduler_is_sound(const struct sched *running, const struct sched *fresh,
                               struct err *err)
{
    if (running->ledger.reserved.count)
        return err_set(err, "a reservation has leaked");
    if (running->ledger.held.count != running->pass.stand_ins.count ||
        running->evictions.by_victim.count)
        return err_set(err, "a hold or an eviction has leaked");
    return has_same_objects(&running->ledger, &fresh->ledger, err) &&
           recount_agrees(&running->ledger, err);
}

static bool feed_is_current(struct store *store, const struct mirror_feed *feed, struct err *err)
{
    const struct route route = route_to(store, &feed->watch.options);
    const struct cache *cache = &feed->mirror->cache;
    size_t unmatched = cache->objects[feed->kind].count;
    STORE_FOR_EACH (object, store, route.resource) {
        const struct version *latest = store_latest(store, route.resource, name_of(object));
        if (!route_selects(&route, latest))
            continue;
        const struct cached *cached =
            cache_get(cache, feed->kind,
                      api_key(feed->kind, member_text(object, "metadata", "namespace"),
                              name_of(object), &store->arena));
        if (!cached || cached->version != (int64_t)latest->number)
            return err_set(err, "its view of %s is stale", name_of(object));
        unmatched--;
    }
    /* A pod that ended and went is kept while its Job lives, and may yet need it. */
    MAP_FOR_EACH (entry, &cache->objects[feed->kind]) {
        const struct cached *cached = entry->value;
        STORE_FOR_EACH (job, store, "jobs")
            unmatched -= cached->is_gone && text_equal(cached->owner_uid, uid_of(job));
    }
    return !unmatched || err_set(err, "it keeps %s that are gone", route.resource);
}

static bool controller_is_sound(struct store *store, const struct controller *controller,
                                struct err *err)
{
    size_t subjects = 0;
    for (enum api_kind kind = 0; kind < API_KIND_COUNT; kind++) {
        const struct mirror_feed *feed = &controller->mirror.feeds[kind];
        if (feed->mirror && !feed_is_current(store, feed, err))
            return false;
    }
    for (const struct office *office = controller->options.charter->offices; office->run; office++)
        subjects += controller->mirror.cache.objects[office->kind].count;
    return controller->engine.duties.count <= subjects ||
           err_set(err, "it keeps duties for objects that are gone");
}

/* Of equal nodes, a newcomer may keep others for a gang, and so differ on the pods behind that. */
static bool has_nothing_to_do(struct sched *fresh, bool room_is_kept, struct err *err)
{
    struct intent intent;
    while (!(room_is_kept && fresh->pass.stand_ins.count) && sched_place_step(fresh, 0, &intent)) {
        if (intent.kind != INTENT_NONE)
            return err_set(err, "a new scheduler would act on %s",
                           intent.pod ? intent.pod->object.name : "a gang");
    }
    while (!room_is_kept && sched_report_step(fresh, 0, &intent)) {
        if (intent.kind == INTENT_REPORT_WAIT)
            return err_set(err, "%s does not say that it waits because %s", intent.pod->object.name,
                           intent.message);
    }
    MAP_FOR_EACH (entry, &fresh->backlog.waiters) {
        const struct pod *pod = ((const struct waiter *)entry->value)->pod;
        if (!pod->shown_message)
            return err_set(err, "%s waits in silence", pod->object.name);
    }
    return true;
}

static bool locks_are_free(struct store *store, struct err *err)
{
    STORE_FOR_EACH (node, store, "nodes") {
        if (lock_of(node))
            return err_set(err, "the lock of %s has leaked", name_of(node));
    }
    return true;
}

static bool is_sound(struct store *store, const struct replica *replica, const struct sched *fresh,
                     struct err *err)
{
    if (!replica->identity || !(replica_leads(replica) || replica_leads(replica->rival)))
        return err_set(err, "nobody leads");
    return replica->role == BY_SCHEDULER ? scheduler_is_sound(&replica->scheduler.sched, fresh, err)
                                         : controller_is_sound(store, &replica->controller, err);
}

bool replicas_keep_room(const struct replica *replicas, size_t count)
{
    bool keep = false;
    for (const struct replica *replica = replicas; replica < replicas + count; replica++)
        keep |= replica->identity && replica->role == BY_SCHEDULER &&
                replica->scheduler.sched.pass.stand_ins.count;
    return keep;
}

bool audit_replicas(struct world *world, const struct replica *replicas, size_t count,
                    struct err *err)
{
    struct sched fresh;
    bool ok = locks_are_free(&world->store, err);
    sched_init(&fresh, *replicas->options);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        load_kind(&world->store, kind, &fresh);
    for (const struct replica *replica = replicas; ok && replica < replicas + count; replica++) {
        ok = is_sound(&world->store, replica, &fresh, err) ||
             err_prefix(err, "in %s", replica->name);
    }
    ok = ok && has_nothing_to_do(&fresh, replicas_keep_room(replicas, count), err);
    sched_free(&fresh);
    return ok;
}

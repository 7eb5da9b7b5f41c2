#include "daemon/engine.h"

#include "base/log.h"
#include "base/number.h"
#include "daemon/events.h"

#define TURN_MS 50 /* So that the lease renews, and probes are answered. */
#define RETRY_FIRST_MS 200
#define RETRY_MOST_MS (30 * SECOND_MS)
#define FAILURES_BEFORE_DOUBT 3
#define SLEEP_MOST_MS (10 * MINUTE_MS) /* The date can be set meanwhile. */

struct interest {
    struct duty *duty;
    struct link by_topic;
};

struct duty {
    struct engine *engine;
    char *name;
    const struct office *office;
    char *key; /* Of its object. */
    struct interest *interests;
    size_t interest_count;

    struct link state; /* In one of the engine's lists, or none. */
    struct errand *errand;
    bool has_news; /* Since that began. */
    int64_t wake_ms;
    struct heap_link sleeping;

    int failures;
    const char *failure_reason;
    char *failure;
    uint64_t last_notices; /* A hash, so that a round that changes nothing repeats no Event. */
};

static int64_t now_of(const struct engine *engine)
{
    return platform_now_ms(engine->options.writer->platform);
}

static int64_t unix_ms_of(const struct engine *engine)
{
    struct platform *platform = engine->options.writer->platform;
    return platform->unix_ms(platform);
}

static struct duty *as_duty(const struct link *link)
{
    return CONTAINER_OF(link, struct duty, state);
}

static bool wakes_earlier(const struct heap_link *a, const struct heap_link *b)
{
    return CONTAINER_OF(a, struct duty, sleeping)->wake_ms <
           CONTAINER_OF(b, struct duty, sleeping)->wake_ms;
}

static void wake(struct duty *duty)
{
    duty->has_news = true;
    heap_remove(&duty->engine->sleeping, &duty->sleeping);
    if (!duty->errand && duty->state.list != &duty->engine->ready)
        list_append(&duty->engine->ready, &duty->state);
}

static void sleep_for(struct duty *duty, int64_t delay_ms)
{
    duty->wake_ms = now_of(duty->engine) + min64(delay_ms, SLEEP_MOST_MS);
    heap_put(&duty->engine->sleeping, &duty->sleeping);
}

static struct duty *open_duty(struct engine *engine, const struct office *office, const char *key)
{
    char *name = text_printf("%td %s", office - engine->options.offices, key);
    struct duty *duty = map_get(&engine->duties, name);
    if (!duty) {
        duty = mem_alloc(1, sizeof *duty);
        *duty = (struct duty){engine, mem_strdup(name), office, .key = mem_strdup(key)};
        map_put(&engine->duties, duty->name, duty);
    }
    free(name);
    return duty;
}

static void on_news(void *context, const char *topic, const struct cached *named)
{
    struct engine *engine = context;
    for (const struct office *office = engine->options.offices; named && office->run; office++) {
        if (office->kind == named->kind)
            wake(open_duty(engine, office, named->key));
    }
    LIST_FOR_EACH (link, groups_get(&engine->interests, topic))
        wake(CONTAINER_OF(link, struct interest, by_topic)->duty);
}

void engine_init(struct engine *engine, const struct engine_options *options)
{
    *engine = (struct engine){*options, .sleeping.precedes = wakes_earlier};
    options->mirror->cache.on_news = on_news;
    options->mirror->cache.context = engine;
}

static void set_interests(struct duty *duty, const char *const *topics, size_t count)
{
    for (size_t i = 0; i < duty->interest_count; i++)
        groups_leave(&duty->engine->interests, &duty->interests[i].by_topic);
    free(duty->interests);
    duty->interests = count ? mem_alloc(count, sizeof *duty->interests) : NULL;
    duty->interest_count = count;
    for (size_t i = 0; i < count; i++) {
        duty->interests[i].duty = duty;
        groups_join(&duty->engine->interests, topics[i], &duty->interests[i].by_topic);
    }
}

static void drop_errand(struct duty *duty)
{
    if (duty->errand)
        round_free(&duty->errand->round);
    free(duty->errand);
    duty->errand = NULL;
    list_remove(&duty->state);
}

static void destroy(struct duty *duty)
{
    set_interests(duty, NULL, 0);
    drop_errand(duty);
    heap_remove(&duty->engine->sleeping, &duty->sleeping);
    free(duty->failure);
    free(duty->name);
    free(duty->key);
    free(duty);
}

static const struct cached *subject_of(const struct duty *duty)
{
    return cache_get(&duty->engine->options.mirror->cache, duty->office->kind, duty->key);
}

static void publish(struct duty *duty, const struct notice *notice)
{
    const struct cached *subject = subject_of(duty);
    const struct api_kind_info *kind = &api_kinds[duty->office->kind];
    log_write(notice->warning ? LEVEL_WARN : LEVEL_INFO, "%s %s: %s", kind->name, duty->key,
              notice->message);
    if (!subject)
        return;
    char *version = text_printf("%jd", (intmax_t)subject->version);
    const struct reference about = {kind->api_version, kind->name,   subject->ns,
                                    subject->name,     subject->uid, version};
    events_add(duty->engine->options.writer,
               &(struct event){about, notice->warning, notice->reason, notice->message,
                               duty->engine->options.reporter});
    free(version);
}

static void publish_all(struct duty *duty, const struct round *round)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < round->notices.count; i++)
        hash = text_hash(hash, round->notices.items[i].message);
    for (size_t i = 0;
         (round->deeds.count || hash != duty->last_notices) && i < round->notices.count; i++)
        publish(duty, &round->notices.items[i]);
    duty->last_notices = hash;
}

static void forget_failures(struct duty *duty)
{
    duty->failures = 0;
    mem_replace(&duty->failure, NULL);
}

/* A refusal is forgotten by the first round that gets through, which must then take
 * back its word. */
static void succeed(struct duty *duty)
{
    const struct round *round = &duty->errand->round;
    int64_t wake_unix_ms = round->wake_unix_ms;
    bool wants_key = round->wants_key && !round->spare_key;
    bool looks_again = duty->has_news || duty->failure;
    publish_all(duty, round);
    drop_errand(duty);
    forget_failures(duty);
    if (wake_unix_ms)
        sleep_for(duty, wake_unix_ms - unix_ms_of(duty->engine));
    if (looks_again)
        wake(duty);
    else if (wants_key)
        list_append(&duty->engine->wanting_keys, &duty->state);
}

static void note_refusal(struct duty *duty, const struct notice *refusal)
{
    duty->engine->refusals++;
    if (!text_equal(duty->failure, refusal->message))
        publish(duty, refusal);
    duty->failure_reason = refusal->reason;
    mem_replace(&duty->failure, refusal->message);
}

/* A time that the round asked for still holds, as it may be that of giving up. */
static int64_t retry_delay_ms(struct duty *duty)
{
    struct rng *rng = &duty->engine->options.writer->platform->rng;
    int64_t most_ms = doubling_delay(RETRY_FIRST_MS, RETRY_MOST_MS, duty->failures);
    int64_t wake_unix_ms = duty->errand->round.wake_unix_ms;
    int64_t asked_ms = wake_unix_ms ? wake_unix_ms - unix_ms_of(duty->engine) : NEVER;
    return min64(rng_between(rng, most_ms / 2, most_ms), max64(asked_ms, RETRY_FIRST_MS));
}

/* News that came meanwhile may be the errand's own doing, so after a failure only later news
 * counts. */
static void on_errand_end(void *context)
{
    struct duty *duty = context;
    enum errand_result result = duty->errand->result;
    if (result == ERRAND_DONE) {
        succeed(duty);
        return;
    }
    if (errand_has_committed(duty->errand))
        publish_all(duty, &duty->errand->round);
    if (result == ERRAND_REFUSED)
        note_refusal(duty, &duty->errand->refusal);
    bool is_first_stale = result == ERRAND_STALE && !duty->failures;
    duty->failures += duty->failures < INT32_MAX;
    int64_t delay_ms = retry_delay_ms(duty);
    drop_errand(duty);
    sleep_for(duty, is_first_stale && duty->has_news ? 0 : delay_ms);
}

static struct errand *make_errand(struct duty *duty, const struct cached *subject)
{
    struct engine *engine = duty->engine;
    const struct engine_options *options = &engine->options;
    struct errand *errand = mem_alloc(1, sizeof *errand);
    *errand =
        (struct errand){options->mirror, options->writer,
                        .is_retry = duty->failures >= FAILURES_BEFORE_DOUBT, on_errand_end, duty};
    errand->round = (struct round){&options->mirror->cache,
                                   options->settings,
                                   subject,
                                   unix_ms_of(engine),
                                   .spare_key = engine->key_is_spent ? NULL : engine->spare_key,
                                   .follows_failure = duty->failures > 0};
    if (duty->failure)
        errand->round.failure = (struct notice){true, duty->failure_reason, duty->failure};
    errand->owner_uid = arena_strdup(&errand->round.arena, subject->uid);
    return errand;
}

static void run_round(struct duty *duty, const struct cached *subject)
{
    struct engine *engine = duty->engine;
    duty->has_news = false;
    duty->errand = make_errand(duty, subject);
    struct round *round = &duty->errand->round;
    engine->rounds++;
    duty->office->run(round);
    engine->key_is_spent |= round->wants_key && round->spare_key;
    set_interests(duty, round->topics.items, round->topics.count);
    for (size_t i = 0; i < round->forgotten.count; i++)
        cache_drop(&engine->options.mirror->cache, (struct cached *)round->forgotten.items[i]);
    round_free_readings(round);
    list_append(&engine->busy, &duty->state);
    if (round->deeds.count)
        errand_start(duty->errand);
    else
        succeed(duty);
}

static struct duty *first_sleeper(const struct engine *engine)
{
    struct heap_link *first = heap_first(&engine->sleeping);
    return first ? CONTAINER_OF(first, struct duty, sleeping) : NULL;
}

void engine_stand_by(struct engine *engine)
{
    while (engine->ready.first) {
        struct duty *duty = as_duty(engine->ready.first);
        if (subject_of(duty))
            list_append(&engine->deferred, &duty->state);
        else
            destroy(map_remove(&engine->duties, duty->name));
    }
}

int64_t engine_tick(struct engine *engine)
{
    int64_t now_ms = now_of(engine);
    while (engine->deferred.first)
        wake(as_duty(engine->deferred.first));
    for (struct duty *duty; (duty = first_sleeper(engine)) && duty->wake_ms <= now_ms;)
        wake(duty);
    if (engine->spare_key && !engine->key_is_spent && engine->wanting_keys.first)
        wake(as_duty(engine->wanting_keys.first));
    while (engine->ready.first && writer_has_room(engine->options.writer, URGENCY_PLACEMENT)) {
        if (now_of(engine) >= now_ms + TURN_MS)
            return now_ms;
        struct duty *duty = as_duty(list_pop(&engine->ready));
        const struct cached *subject = subject_of(duty);
        if (subject)
            run_round(duty, subject);
        else
            destroy(map_remove(&engine->duties, duty->name));
    }
    return first_sleeper(engine) ? first_sleeper(engine)->wake_ms : NEVER;
}

void engine_abandon(struct engine *engine)
{
    while (engine->busy.first) {
        struct duty *duty = as_duty(engine->busy.first);
        drop_errand(duty);
        wake(duty);
    }
    /* Or a term that begins much later would report them as news. */
    MAP_FOR_EACH (entry, &engine->duties)
        forget_failures(entry->value);
}

void engine_free(struct engine *engine)
{
    engine->options.mirror->cache.on_news = NULL;
    MAP_FOR_EACH (entry, &engine->duties)
        destroy(entry->value);
    map_free(&engine->duties);
    groups_free(&engine->interests);
    heap_free(&engine->sleeping);
}

#include "kube/writer.h"

#include "base/mem.h"
#include "base/number.h"

#define SILENCE_MS (15 * SECOND_MS)
#define EVENTS_WAITING_MAX 10000
#define READY_SPARE 8 /* Beyond those in flight. */

/* So many unanswered binds are a burst. None need wait here for that, as a controller may make
 * pods no faster than they are bound. */
#define FLOWING_LEAST 8

/* So many failures in a row are the server's trouble and not some object's. */
#define FAILURES_BEFORE_PAUSE 8

/* Other writes cost the server as much as binds do, so they all but stop while binds flow. */
static const struct {
    size_t alone, beside_binds;
} flying_max[URGENCY_COUNT] = {
    [URGENCY_PLACEMENT] = {48, 48},
    [URGENCY_STATUS] = {8, 1},
    [URGENCY_EVENT] = {24, 0},
};

static bool retries_earlier(const struct heap_link *a, const struct heap_link *b)
{
    return CONTAINER_OF(a, struct write, retrying)->retry_ms <
           CONTAINER_OF(b, struct write, retrying)->retry_ms;
}

void writer_init(struct writer *writer, struct platform *platform)
{
    *writer = (struct writer){platform, .retrying.precedes = retries_earlier};
}

static struct write *find(const struct map *by_key, const char *key)
{
    return key ? map_get(by_key, key) : NULL;
}

static void unfile(struct map *by_key, const struct write *write)
{
    if (find(by_key, write->key) == write)
        map_remove(by_key, write->key);
}

static void discard(struct write *write)
{
    struct writer *writer = write->writer;
    platform_cancel(writer->platform, &write->call);
    list_remove(&write->link);
    heap_remove(&writer->retrying, &write->retrying);
    unfile(&writer->unsent_by_key, write);
    unfile(&writer->flying_by_key, write);
    free(write->path);
    free(write->body);
    free(write->notes);
    free(write->key);
    free(write->version);
    free(write);
}

static struct write *first_of(const struct list *list)
{
    return list->first ? CONTAINER_OF(list->first, struct write, link) : NULL;
}

static struct write *first_retry(const struct writer *writer)
{
    struct heap_link *first = heap_first(&writer->retrying);
    return first ? CONTAINER_OF(first, struct write, retrying) : NULL;
}

void writer_drop_unsent(struct writer *writer, const char *key)
{
    struct write *unsent = find(&writer->unsent_by_key, key);
    if (unsent)
        discard(unsent);
}

static void make_ready(struct write *write)
{
    struct writer *writer = write->writer;
    bool is_held = find(&writer->flying_by_key, write->key) != NULL;
    list_append(is_held ? &writer->held : &writer->ready[write->urgency], &write->link);
    if (writer->ready[URGENCY_EVENT].count > EVENTS_WAITING_MAX)
        discard(first_of(&writer->ready[URGENCY_EVENT]));
}

void writer_add(struct writer *writer, struct write write)
{
    writer_drop_unsent(writer, write.key);
    struct write *added = mem_alloc(1, sizeof *added);
    *added = write;
    added->writer = writer;
    if (added->key)
        map_put(&writer->unsent_by_key, added->key, added);
    make_ready(added);
}

static size_t unanswered(const struct writer *writer, enum urgency urgency)
{
    return writer->ready[urgency].count + writer->flying[urgency].count;
}

bool writer_has_room(const struct writer *writer, enum urgency urgency)
{
    return unanswered(writer, urgency) < flying_max[urgency].alone + READY_SPARE;
}

size_t writer_in_flight(const struct writer *writer)
{
    size_t count = 0;
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++)
        count += writer->flying[urgency].count;
    return count;
}

static void keep_pace(struct platform *platform, struct pace *pace,
                      const struct http_response *response)
{
    if (!api_failure_is_passing(response)) {
        pace->failures = 0;
        return;
    }
    pace->failures += pace->failures < INT32_MAX;
    if (pace->failures >= FAILURES_BEFORE_PAUSE || response->status == STATUS_TOO_MANY) {
        int64_t pause_ms =
            api_backoff_ms(platform, pace->failures / FAILURES_BEFORE_PAUSE, response);
        pace->paused_until_ms = max64(pace->paused_until_ms, platform_now_ms(platform) + pause_ms);
    }
}

static void retry_later(struct write *write, const struct http_response *response)
{
    struct writer *writer = write->writer;
    write->failures += write->failures < INT32_MAX;
    write->retry_ms = platform_now_ms(writer->platform) +
                      api_backoff_ms(writer->platform, write->failures, response);
    heap_put(&writer->retrying, &write->retrying);
    if (write->key)
        map_put(&writer->unsent_by_key, write->key, write);
}

static void on_done(void *context, const struct http_response *response)
{
    struct write *write = context;
    struct writer *writer = write->writer;
    write->call = NULL;
    writer->round_trip_ms = platform_now_ms(writer->platform) - write->sent_ms;
    list_remove(&write->link);
    unfile(&writer->flying_by_key, write);
    bool tells_of_load = !(write->is_eviction && api_failure_is_budget(response));
    if (tells_of_load)
        keep_pace(writer->platform, &writer->paces[write->urgency], response);

    bool is_throttled = tells_of_load && response->status == STATUS_TOO_MANY;
    bool again = (is_throttled && write->urgency != URGENCY_EVENT) ||
                 write->on_done(write->context, write, response);
    struct write *newer = find(&writer->unsent_by_key, write->key);
    if (again && !newer)
        retry_later(write, response);
    else
        discard(write);
    if (newer)
        make_ready(newer);
}

static void send_write(struct write *write)
{
    struct writer *writer = write->writer;
    if (write->is_wanted && !write->is_wanted(write->context, write)) {
        discard(write);
        return;
    }
    list_append(&writer->flying[write->urgency], &write->link);
    unfile(&writer->unsent_by_key, write);
    if (write->key)
        map_put(&writer->flying_by_key, write->key, write);
    if (write->make_body && !write->body)
        write->body = write->make_body(write->notes);
    const struct http_request request = {
        LANE_WRITE,  write->method, write->path,        write->content_type,
        write->body, SILENCE_MS,    .on_done = on_done, .context = write,
    };
    write->sent_ms = platform_now_ms(writer->platform);
    write->call = writer->platform->send(writer->platform, &request);
    writer->sent++;
    writer->written += write->body != NULL;
}

static bool may_send(const struct writer *writer, enum urgency urgency)
{
    bool binds_flow = unanswered(writer, URGENCY_PLACEMENT) >= FLOWING_LEAST;
    size_t most = binds_flow ? flying_max[urgency].beside_binds : flying_max[urgency].alone;
    /* The clock is read for each write, as the process may have been paused since the last. */
    return writer->ready[urgency].count && writer->flying[urgency].count < most &&
           platform_now_ms(writer->platform) < writer->open_until_ms;
}

int64_t writer_tick(struct writer *writer)
{
    int64_t now_ms = platform_now_ms(writer->platform);
    struct write *retry;
    while ((retry = first_retry(writer)) && retry->retry_ms <= now_ms) {
        heap_remove(&writer->retrying, &retry->retrying);
        make_ready(retry);
    }
    int64_t deadline_ms = retry ? retry->retry_ms : NEVER;
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++) {
        if (now_ms < writer->paces[urgency].paused_until_ms)
            return min64(deadline_ms, writer->paces[urgency].paused_until_ms);
        size_t ready = writer->ready[urgency].count;
        uint64_t sent = writer->sent;
        while (may_send(writer, urgency))
            send_write(CONTAINER_OF(list_pop(&writer->ready[urgency]), struct write, link));
        if (ready - writer->ready[urgency].count > writer->sent - sent)
            deadline_ms = now_ms; /* One was dropped, and its owner may have more to do. */
    }
    return deadline_ms;
}

static void discard_all(struct list *writes)
{
    struct link *link;
    while ((link = list_pop(writes)))
        discard(CONTAINER_OF(link, struct write, link));
}

void writer_abandon(struct writer *writer)
{
    struct write *retry;
    while ((retry = first_retry(writer)))
        discard(retry);
    discard_all(&writer->held);
    for (enum urgency urgency = 0; urgency < URGENCY_COUNT; urgency++) {
        discard_all(&writer->ready[urgency]);
        discard_all(&writer->flying[urgency]);
        writer->paces[urgency] = (struct pace){0};
    }
}

void writer_free(struct writer *writer)
{
    writer_abandon(writer);
    heap_free(&writer->retrying);
    map_free(&writer->unsent_by_key);
    map_free(&writer->flying_by_key);
}

#include "support/network.h"

#include <string.h>

#include "base/mem.h"
#include "base/number.h"
#include "base/text.h"

#define PAGE_OBJECTS 7 /* A server may give fewer than the limit. */
#define STRAY_DELAY_MOST_MS (40 * SECOND_MS)
#define CLOCK_READS_MAX 20000
#define UNIX_EPOCH_OFFSET_MS INT64_C(1800000000000)

enum stage {
    STAGE_SENT,
    STAGE_ANSWERED,
    STAGE_WATCHING,
};

struct http_call {
    struct host *host; /* NULL for a stray: a write that was given up before it arrived. */
    struct http_request request;
    struct arena arena;
    enum stage stage;
    uint64_t epoch;
    int64_t not_before_ms, ends_ms;

    int status;
    struct buf answer;
    size_t delivered;     /* Bytes of the answer. */
    const char *resource; /* Of a list or watch. */
    size_t watched;       /* The version that a watch has reached. */
};

static bool chance(struct network *network, int64_t percent)
{
    return rng_between(network->rng, 1, 100) <= percent;
}

static void destroy(struct network *network, struct http_call *call)
{
    size_t index = 0;
    while (network->calls.items[index] != call)
        index++;
    VEC_REMOVE(&network->calls, index);
    arena_free(&call->arena);
    buf_free(&call->answer);
    free(call);
}

static struct host *host_of(struct platform *platform)
{
    return CONTAINER_OF(platform, struct host, platform);
}

static struct http_call *send_request(struct platform *platform, const struct http_request *request)
{
    struct http_call *call = mem_alloc(1, sizeof *call);
    call->host = host_of(platform);
    call->epoch = call->host->epoch;
    call->host->wrote |= request->lane == LANE_WRITE;
    call->request = *request;
    call->request.path = arena_strdup(&call->arena, request->path);
    call->request.body = arena_strdup(&call->arena, request->body);
    VEC_PUSH(&call->host->network->calls, call);
    return call;
}

/* A write that has not arrived yet may still do so, much later. */
static void cancel(struct platform *platform, struct http_call *call)
{
    struct network *network = host_of(platform)->network;
    if (call->stage != STAGE_SENT || !call->request.body) {
        destroy(network, call);
        return;
    }
    call->host = NULL;
    call->not_before_ms = network->now_ms + rng_between(network->rng, 0, STRAY_DELAY_MOST_MS);
}

static int64_t now_ms(struct platform *platform)
{
    struct host *host = host_of(platform);
    CHECK(++host->clock_reads < CLOCK_READS_MAX); /* Time stands still in a tick, so it is stuck. */
    return host->network->now_ms;
}

static int64_t unix_ms(struct platform *platform)
{
    return now_ms(platform) + UNIX_EPOCH_OFFSET_MS;
}

void host_init(struct host *host, struct network *network)
{
    *host = (struct host){
        .platform = {send_request, cancel, now_ms, unix_ms, {rng_next(network->rng)}},
        .network = network,
    };
}

static void finish(struct http_call *call, int status)
{
    struct http_request request = call->request;
    char *body = buf_take(&call->answer);
    const struct http_response response = {status, body, "simulated failure",
                                           status == STATUS_TOO_MANY ? SECOND_MS : 0};
    call->host->heard = true;
    cancel(&call->host->platform, call);
    request.on_done(request.context, &response);
    free(body);
}

static size_t parameter(const char *path, const char *name)
{
    const char *found = strstr(path, name);
    return found ? strtoul(found + strlen(name), NULL, 10) : 0;
}

/* A list is cut into pages when it begins, so that all its pages are of one version. */
static void make_pages(struct store *store, const char *resource)
{
    json_t *objects = store_all(store, resource);
    json_t *pages = store_all(store, "pages");
    void *at = json_object_iter(objects);
    do {
        json_t *items = json_array();
        for (; at && json_array_size(items) < PAGE_OBJECTS; at = json_object_iter_next(objects, at))
            json_array_append_new(items, json_deep_copy(json_object_iter_value(at)));
        char *token = text_printf("%zu", json_object_size(pages) + 1);
        json_t *next = at ? json_sprintf("%zu", json_object_size(pages) + 2) : NULL;
        json_object_set_new(pages, token,
                            json_pack("{s:{s:o, s:o*}, s:o}", "metadata", "resourceVersion",
                                      json_sprintf("%zu", store->history.count), "continue", next,
                                      "items", items));
        free(token);
    } while (at);
}

static void answer_list(struct store *store, struct http_call *call)
{
    size_t number = parameter(call->request.path, "continue=");
    if (!number) {
        number = json_object_size(store_all(store, "pages")) + 1;
        make_pages(store, call->resource);
    }
    json_t *page = store_get(store, "pages", arena_printf(&call->arena, "%zu", number));
    if (parameter(member_text(page, "metadata", "resourceVersion"), "") < store->compacted)
        call->status = STATUS_GONE;
    else
        json_append_new(&call->answer, json_incref(page));
}

static void answer_get(struct store *store, struct http_call *call)
{
    struct strings segments = text_split(&call->arena, call->request.path, '/');
    json_t *object =
        store_get(store, segments.items[segments.count - 2], segments.items[segments.count - 1]);
    call->status = object ? STATUS_OK : STATUS_NOT_FOUND;
    json_append_new(&call->answer, object ? json_incref(object) : json_object());
}

static void begin_watch(struct network *network, struct http_call *call)
{
    const char *path = call->request.path;
    call->watched = parameter(path, "resourceVersion=");
    call->ends_ms = network->now_ms + (int64_t)parameter(path, "timeoutSeconds=") * SECOND_MS;
    if (call->watched < network->store->compacted)
        buf_append_text(&call->answer, "{\"type\":\"ERROR\",\"object\":{\"code\":410}}\n");
    else
        call->stage = STAGE_WATCHING;
}

static void arrive(struct network *network, struct http_call *call)
{
    const struct http_request *request = &call->request;
    call->stage = STAGE_ANSWERED;
    call->status = STATUS_OK;
    if (request->body) {
        char *answer;
        call->status =
            store_write(network->store, request->method, request->path, request->body, &answer);
        buf_append_text(&call->answer, answer);
        network->late_bind |= call->status == STATUS_CREATED &&
                              text_ends_with(request->path, "/binding") &&
                              call->epoch < network->fenced_epoch;
        free(answer);
        return;
    }
    if (!strchr(request->path, '?')) {
        answer_get(network->store, call);
        return;
    }
    if (strstr(request->path, "x-k8s.io")) { /* One optional kind is not served. */
        call->status = STATUS_NOT_FOUND;
        return;
    }
    call->resource = strrchr(text_split(&call->arena, request->path, '?').items[0], '/') + 1;
    if (strstr(request->path, "watch=true"))
        begin_watch(network, call);
    else
        answer_list(network->store, call);
}

/* Moves a watch on to its next event, if there is one. */
static bool has_event(struct store *store, struct http_call *call)
{
    while (call->watched < store->history.count &&
           !text_equal(store->history.items[call->watched].resource, call->resource))
        call->watched++;
    return call->watched < store->history.count;
}

static void stream(struct network *network, struct http_call *call)
{
    size_t left = call->answer.length - call->delivered;
    size_t length =
        chance(network, 70) ? left : (size_t)rng_between(network->rng, 1, (int64_t)left);
    call->host->heard = true;
    call->delivered += length;
    if (!call->request.on_data(call->request.context, call->answer.bytes + call->delivered - length,
                               length))
        finish(call, STATUS_NONE);
}

static void feed_watch(struct network *network, struct http_call *call)
{
    if (network->now_ms >= call->ends_ms) {
        buf_printf(
            &call->answer,
            "{\"type\":\"BOOKMARK\",\"object\":{\"metadata\":{\"resourceVersion\":\"%zu\"}}}\n",
            call->watched);
        call->stage = STAGE_ANSWERED;
    } else {
        buf_printf(&call->answer, "%s\n", network->store->history.items[call->watched++].event);
    }
}

static void advance(struct network *network, struct http_call *call)
{
    bool streams = call->request.on_data && status_is_success(call->status);
    if (call->stage == STAGE_SENT)
        arrive(network, call);
    else if (streams && call->delivered < call->answer.length)
        stream(network, call);
    else if (call->stage == STAGE_WATCHING)
        feed_watch(network, call);
    else
        finish(call, call->status);
}

/* Whatever the answer says, a write may have landed, and one that has not still may. */
static void fail(struct network *network, struct http_call *call)
{
    static const int statuses[] = {STATUS_NONE,     STATUS_NONE,     STATUS_SERVER_ERROR,
                                   STATUS_TOO_MANY, STATUS_CONFLICT, STATUS_FORBIDDEN};
    if (chance(network, 40)) {
        call->not_before_ms = network->now_ms + rng_between(network->rng, 0, 8 * SECOND_MS);
    } else if (call->request.on_data && call->stage != STAGE_SENT) {
        finish(call, chance(network, 50) ? STATUS_OK : STATUS_NONE); /* A body cut short. */
    } else {
        buf_truncate(&call->answer, 0);
        finish(call, statuses[rng_next(network->rng) % COUNT_OF(statuses)]);
    }
}

static bool can_advance(struct network *network, struct http_call *call)
{
    if (network->now_ms < call->not_before_ms)
        return false;
    if (call->stage == STAGE_SENT)
        return true;
    return !call->host->paused &&
           (call->stage == STAGE_ANSWERED || call->delivered < call->answer.length ||
            has_event(network->store, call) || network->now_ms >= call->ends_ms);
}

static bool step_one_call(struct network *network)
{
    size_t count = network->calls.count;
    size_t start = rng_next(network->rng) % (count + 1);
    for (size_t i = 0; i < count; i++) {
        struct http_call *call = network->calls.items[(start + i) % count];
        if (!can_advance(network, call))
            continue;
        if (!call->host) {
            arrive(network, call);
            destroy(network, call);
        } else if (!call->host->paused && chance(network, network->fault_percent)) {
            fail(network, call);
        } else {
            advance(network, call);
        }
        return true;
    }
    return false;
}

/* Most watches only ever renew themselves, which must not crowd out all else. */
bool network_step(struct network *network)
{
    bool stepped = step_one_call(network);
    if (stepped)
        step_one_call(network);
    return stepped;
}

void network_drop_strays(struct network *network)
{
    for (size_t i = network->calls.count; i-- > 0;) {
        if (!network->calls.items[i]->host)
            destroy(network, network->calls.items[i]);
    }
}

void network_free(struct network *network)
{
    network_drop_strays(network);
    CHECK(!network->calls.count); /* Each owner cancels its own. */
    VEC_FREE(&network->calls);
}

#include "simulation/network.h"

#include "base/mem.h"
#include "base/number.h"

#define DELAY_MOST_MS (8 * SECOND_MS)
#define SLOW_STEP_MOST_MS (4 * SECOND_MS)
#define STRAY_DELAY_MOST_MS (40 * SECOND_MS)
#define WAKING_MOST_MS 2 /* So that a turn may follow several callbacks. */
#define CLOCK_READS_MAX 20000
#define FIRST_UNIX_MS INT64_C(1800000000000)

enum stage {
    STAGE_SENT,
    STAGE_ANSWERED,
    STAGE_WATCHING,
};

struct http_call {
    struct network *network;
    struct host *host; /* NULL for a stray: a write that was given up before it arrived. */
    enum author author;
    uint64_t epoch;
    struct http_request request;
    struct route route;
    struct arena arena;
    struct link link;

    enum stage stage;
    struct appointment step;
    int64_t next_ms;  /* When it moves on, unless its caller gives up first. */
    int64_t heard_ms; /* When it was sent, or last brought a byte. */
    int64_t ends_ms;  /* Of a watch. */
    bool is_idle;     /* It is a watch with nothing to tell. */

    int status;
    struct buf answer;
    size_t delivered; /* Bytes of the answer. */
    struct cursor cursor;
};

static int64_t now_of(const struct http_call *call)
{
    return call->network->world->agenda.now_ms;
}

static void move_on_at(struct http_call *call, int64_t next_ms)
{
    int64_t give_up_ms = call->host ? call->heard_ms + call->request.silence_ms : NEVER;
    call->next_ms = next_ms;
    call->is_idle = false;
    agenda_book(&call->network->world->agenda, &call->step, min64(next_ms, give_up_ms));
}

static void move_on_soon(struct http_call *call)
{
    const struct network *network = call->network;
    bool is_slow = call->request.on_data && network->slow_resource &&
                   text_equal(call->route.resource, network->slow_resource);
    move_on_at(call,
               world_within(network->world, is_slow ? SLOW_STEP_MOST_MS : network->latency_ms));
}

static void destroy(struct http_call *call)
{
    agenda_cancel(&call->network->world->agenda, &call->step);
    list_remove(&call->link);
    arena_free(&call->arena);
    buf_free(&call->answer);
    free(call);
}

/* A write that has not arrived yet may still do so, at once or much later. */
static void cancel(struct platform *platform, struct http_call *call)
{
    (void)platform;
    struct world *world = call->network->world;
    if (call->stage != STAGE_SENT || !call->request.body || world_one_in(world, 3)) {
        destroy(call);
        return;
    }
    call->host = NULL;
    if (world_one_in(world, 3))
        move_on_soon(call);
    else
        move_on_at(call, world_within(world, STRAY_DELAY_MOST_MS));
}

static void wake_host(struct http_call *call, bool is_news)
{
    struct world *world = call->network->world;
    call->host->has_news |= is_news && call->request.lane != LANE_LEASE;
    agenda_hasten(&world->agenda, &call->host->turn, world_within(world, WAKING_MOST_MS));
}

static void finish(struct http_call *call, int status)
{
    struct http_request request = call->request;
    char *body = buf_take(&call->answer);
    const struct http_response response = {status, body, "simulated failure",
                                           status == STATUS_TOO_MANY ? SECOND_MS : 0};
    wake_host(call, !call->route.watches && call->route.resource);
    cancel(&call->host->platform, call);
    request.on_done(request.context, &response);
    free(body);
}

static void begin_watch(struct http_call *call)
{
    call->status = STATUS_OK;
    call->ends_ms = now_of(call) + call->route.timeout_ms;
    if (api_server_begin_watch(call->network->server, &call->route, &call->cursor, &call->answer))
        call->stage = STAGE_WATCHING;
    else
        world_note(call->network->world, FAULT_EXPIRED_WATCH, call->request.path);
}

static void arrive(struct http_call *call)
{
    struct network *network = call->network;
    struct world *world = network->world;
    call->stage = STAGE_ANSWERED;
    if (call->route.watches) {
        begin_watch(call);
        return;
    }
    world->store.author = call->author;
    call->status = api_server_answer(network->server, &call->route, &call->request, &call->answer);
    world->store.author = BY_OTHERS;
    if (call->route.resource)
        world_trace(world, "%s: %s %s: %d", call->host ? call->host->name : "late",
                    call->request.method, call->request.path, call->status);
    if (call->status == STATUS_CREATED && text_equal(call->route.subresource, "binding") &&
        call->epoch < network->fenced_epoch)
        world_fail(world, "the bind of %s has got past a later leader's fence", call->route.name);
}

static void feed_watch(struct http_call *call)
{
    while (api_server_has_event(&call->route, &call->cursor)) {
        api_server_take_event(&call->route, &call->cursor, &call->answer);
        if (world_one_in(call->network->world, 8))
            break;
    }
    if (now_of(call) >= call->ends_ms) {
        api_server_end_watch(call->network->server, &call->route, &call->cursor, &call->answer);
        call->stage = STAGE_ANSWERED;
    }
}

/* Returns false if the caller has ended the call. */
static bool stream(struct http_call *call, bool is_news)
{
    struct world *world = call->network->world;
    size_t left = call->answer.length - call->delivered;
    if (!left)
        return true;
    size_t length = world_one_in(world, 4) ? 1 + (size_t)world_pick(world, (int)left) : left;
    const char *piece = call->answer.bytes + call->delivered;
    call->delivered += length;
    call->heard_ms = now_of(call);
    wake_host(call, is_news);
    if (is_news)
        world_trace(world, "%s hears %zu bytes of %s", call->host->name, length,
                    call->route.resource);
    return call->request.on_data(call->request.context, piece, length);
}

static void await_next_step(struct http_call *call)
{
    if (call->delivered == call->answer.length) {
        buf_truncate(&call->answer, 0);
        call->delivered = 0;
    }
    if (call->stage != STAGE_WATCHING || call->answer.length ||
        api_server_has_event(&call->route, &call->cursor)) {
        move_on_soon(call);
        return;
    }
    move_on_at(call, call->ends_ms);
    call->is_idle = true;
}

static void advance(struct http_call *call)
{
    if (call->stage == STAGE_SENT) {
        arrive(call);
        await_next_step(call);
        return;
    }
    if (!call->request.on_data || !status_is_success(call->status)) {
        finish(call, call->status);
        return;
    }
    bool is_news = !call->is_idle; /* Else there is only a bookmark to come. */
    if (call->stage == STAGE_WATCHING)
        feed_watch(call);
    if (!stream(call, is_news))
        finish(call, STATUS_NONE);
    else if (call->stage == STAGE_ANSWERED && call->delivered == call->answer.length)
        finish(call, call->status);
    else
        await_next_step(call);
}

/* Whatever the answer says, a write may have landed, and one that has not still may. */
static void answer_wrongly(struct http_call *call)
{
    static const struct {
        int status;
        enum occurrence fault;
    } answers[] = {
        {STATUS_NONE, FAULT_LOST_REQUEST}, {STATUS_NONE, FAULT_LOST_REQUEST},
        {STATUS_TOO_MANY, FAULT_TOO_MANY}, {STATUS_SERVER_ERROR, FAULT_SERVER_ERROR},
        {STATUS_CONFLICT, FAULT_CONFLICT}, {STATUS_FORBIDDEN, FAULT_FORBIDDEN},
    };
    struct world *world = call->network->world;
    /* To take away a role's right to read a kind is to change the cluster. */
    bool may_forbid = world->season == SEASON_STORM;
    int choice = world_pick(world, (int)COUNT_OF(answers) - !may_forbid);
    bool is_reply = call->stage != STAGE_SENT && answers[choice].status == STATUS_NONE;
    world_note(world, is_reply ? FAULT_LOST_REPLY : answers[choice].fault, call->request.path);
    buf_truncate(&call->answer, 0);
    finish(call, answers[choice].status);
}

static void fail(struct http_call *call)
{
    struct world *world = call->network->world;
    if (world_one_in(world, 20)) {
        world_note(world, FAULT_HALF_OPEN, call->request.path);
        move_on_at(call, NEVER);
    } else if (world_one_in(world, 3)) {
        world_note(world, FAULT_DELAY, call->request.path);
        move_on_at(call, world_within(world, DELAY_MOST_MS));
    } else if (call->request.on_data && call->stage != STAGE_SENT) {
        world_note(world, FAULT_BROKEN_STREAM, call->request.path);
        finish(call, world_one_in(world, 2) ? STATUS_OK : STATUS_NONE);
    } else {
        answer_wrongly(call);
    }
}

static void land_stray(struct http_call *call)
{
    world_note(call->network->world, FAULT_LATE_WRITE, call->request.path);
    arrive(call);
    destroy(call);
}

/* A request that has left still arrives. All else waits for its sender to wake. */
static void step_in_pause(struct http_call *call, bool is_given_up)
{
    struct world *world = call->network->world;
    if (call->stage == STAGE_SENT && !is_given_up)
        advance(call);
    else
        agenda_book(&world->agenda, &call->step,
                    call->host->paused_until_ms +
                        world_pick(world, (int)call->network->latency_ms));
}

static void take_step(struct appointment *step)
{
    struct http_call *call = CONTAINER_OF(step, struct http_call, step);
    struct network *network = call->network;
    struct world *world = network->world;
    const struct host *host = call->host;
    int64_t now_ms = now_of(call);
    bool is_given_up = now_ms < call->next_ms;
    bool is_down = now_ms < network->down_until_ms;
    if (!host)
        land_stray(call);
    else if (now_ms < host->paused_until_ms)
        step_in_pause(call, is_given_up);
    else if (is_given_up || is_down)
        finish(call, STATUS_NONE);
    else if (now_ms < host->cut_off_until_ms)
        move_on_at(call, host->cut_off_until_ms + world_pick(world, (int)network->latency_ms));
    else if (world_pick(world, 1000) < network->fault_permille)
        fail(call);
    else
        advance(call);
}

static struct host *host_of(struct platform *platform)
{
    return CONTAINER_OF(platform, struct host, platform);
}

static struct http_call *send_request(struct platform *platform, const struct http_request *request)
{
    struct host *host = host_of(platform);
    struct http_call *call = mem_alloc(1, sizeof *call);
    *call = (struct http_call){host->network, host,     host->author,
                               host->epoch,   *request, .step.keep = take_step};
    call->request.path = arena_strdup(&call->arena, request->path);
    call->request.body = arena_strdup(&call->arena, request->body);
    call->route = route_parse(request->path, &call->arena);
    call->heard_ms = now_of(call);
    if (request->lane == LANE_WRITE) {
        host->has_written = true;
        host->network->world->active_ms = now_of(call);
    }
    list_append(&host->network->calls, &call->link);
    move_on_soon(call);
    return call;
}

static int64_t read_clock(struct host *host)
{
    CHECK(++host->clock_reads < CLOCK_READS_MAX); /* Time stands still in a turn, so it is stuck. */
    return host->network->world->agenda.now_ms;
}

static int64_t now_ms(struct platform *platform)
{
    return read_clock(host_of(platform)) + host_of(platform)->uptime_ms;
}

static int64_t unix_ms(struct platform *platform)
{
    return read_clock(host_of(platform)) + FIRST_UNIX_MS + host_of(platform)->skew_ms;
}

void host_connect(struct host *host, struct network *network)
{
    struct rng *rng = &network->world->rng;
    host->platform = (struct platform){send_request, cancel, now_ms, unix_ms, {rng_next(rng)}};
    host->network = network;
    host->uptime_ms = rng_between(rng, 1, HOUR_MS);
    host->paused_until_ms = 0;
}

static struct http_call *as_call(const struct link *link)
{
    return CONTAINER_OF(link, struct http_call, link);
}

void network_notify(struct network *network, const char *resource)
{
    const struct collection *collection = store_collection(&network->world->store, resource);
    LIST_FOR_EACH (link, &network->calls) {
        struct http_call *call = as_call(link);
        if (call->cursor.collection == collection && call->is_idle &&
            api_server_has_event(&call->route, &call->cursor))
            move_on_soon(call);
    }
}

void network_go_down(struct network *network, int64_t until_ms)
{
    network->down_until_ms = until_ms;
    LIST_FOR_EACH (link, &network->calls) {
        if (as_call(link)->is_idle)
            move_on_soon(as_call(link));
    }
}

void network_test_fence(struct network *network, uint64_t epoch)
{
    network->fenced_epoch = epoch;
    LIST_FOR_EACH (link, &network->calls) {
        struct http_call *call = as_call(link);
        if (!call->host && call->author == BY_SCHEDULER && world_one_in(network->world, 2))
            move_on_at(call, now_of(call));
    }
}

void network_drop_strays(struct network *network, enum author author)
{
    for (struct link *link = network->calls.first, *next; link; link = next) {
        next = link->next;
        if (!as_call(link)->host && as_call(link)->author == author)
            destroy(as_call(link));
    }
}

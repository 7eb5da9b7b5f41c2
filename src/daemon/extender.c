#include "daemon/extender.h"

#include <string.h>

#include "base/number.h"
#include "daemon/replies.h"
#include "daemon/verbs.h"
#include "dialect/gpushare.h"
#include "view/inspect.h"

#define GPUSHARE_PREFIX "/gpushare-scheduler"
#define INSPECT_PATH GPUSHARE_PREFIX "/inspect"
#define GPUSHARE_VERSION "0.1.0"

/* kube-scheduler can learn that it leads a moment before we do. */
#define STANDBY_WAIT_MS SECOND_MS
#define LOADING_WAIT_MS (4 * SECOND_MS) /* Within kube-scheduler's default timeout. */
#define PROOF_WAIT_MS (SECOND_MS / 2)

enum answer {
    ANSWER_FILTER, /* Has a field for an error, like the next. */
    ANSWER_BIND,
    ANSWER_OTHER,
    ANSWER_INSPECT,
};

static const struct route {
    const char *path;
    enum answer answer;
    verb *verb;
    int failure_status; /* Where an error has a field. */
} routes[] = {
    {"/filter", ANSWER_FILTER, verb_filter, STATUS_OK},
    {"/bind", ANSWER_BIND, NULL, STATUS_OK},
    {"/prioritize", ANSWER_OTHER, .verb = verb_prioritize},
    {"/preempt", ANSWER_OTHER, .verb = verb_preempt},
    {GPUSHARE_PREFIX "/filter", ANSWER_FILTER, verb_gpushare_filter, STATUS_OK},
    {GPUSHARE_PREFIX "/bind", ANSWER_BIND, NULL, STATUS_SERVER_ERROR},
    {GPUSHARE_PREFIX "/prioritize", ANSWER_OTHER, .verb = verb_prioritize},
    {GPUSHARE_PREFIX "/preempt", ANSWER_OTHER, .verb = verb_preempt},
    {INSPECT_PATH, .answer = ANSWER_INSPECT},
};

struct parked_call {
    struct http_exchange *exchange;
    const struct route *route;
    int64_t since_ms;
    struct link link;
};

void extender_init(struct extender *extender, struct scheduler *scheduler, int64_t lock_wait_ms)
{
    *extender = (struct extender){.scheduler = scheduler};
    guest_binds_init(&extender->binds, scheduler, lock_wait_ms);
}

static const struct route *find_route(const char *path)
{
    if (text_starts_with(path, INSPECT_PATH "/"))
        path = INSPECT_PATH;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (text_equal(routes[i].path, path))
            return &routes[i];
    }
    return NULL;
}

/* `status` is for the routes whose answers have no field for an error. */
static void refuse(struct http_exchange *exchange, const struct route *route, int status,
                   const char *error)
{
    if (route->answer == ANSWER_FILTER)
        reply_json(exchange, route->failure_status, extender_filter_result(error));
    else if (route->answer == ANSWER_BIND)
        reply_json(exchange, route->failure_status, extender_bind_result(error));
    else
        http_reply_text(exchange, status, error);
}

static void inspect(const struct scheduler *scheduler, struct http_exchange *exchange)
{
    const char *rest = exchange->path + strlen(INSPECT_PATH);
    struct buf page = {0};
    inspect_page(&scheduler->sched.ledger, gpushare_family(scheduler->options.dialect),
                 *rest ? text_or(rest + 1, NULL) : NULL, &page);
    http_reply(exchange, STATUS_OK, CONTENT_JSON, &page);
}

static void answer(struct extender *extender, struct http_exchange *exchange,
                   const struct route *route)
{
    if (route->answer == ANSWER_INSPECT) {
        inspect(extender->scheduler, exchange);
        return;
    }
    struct document document = {0};
    struct err err;
    const struct value *request = request_json(exchange, &document);
    json_t *result =
        request && route->verb ? route->verb(extender->scheduler, request, &err) : NULL;
    if (result)
        reply_json(exchange, STATUS_OK, result);
    else if (request && route->verb)
        refuse(exchange, route, STATUS_BAD_REQUEST, err.text);
    else if (request)
        guest_binds_add(&extender->binds, exchange, request, route->failure_status);
    document_free(&document);
}

static void accept_call(struct extender *extender, struct http_exchange *exchange,
                        const struct route *route)
{
    extender->called_ms = platform_now_ms(extender->scheduler->platform);
    scheduler_admit_guests(extender->scheduler);
    if (scheduler_is_current(extender->scheduler) && !extender->parked.count) {
        answer(extender, exchange, route);
        return;
    }
    struct parked_call *call = mem_alloc(1, sizeof *call);
    *call = (struct parked_call){exchange, route, .since_ms = extender->called_ms};
    list_append(&extender->parked, &call->link);
}

bool extender_take(struct extender *extender, struct http_exchange *exchange)
{
    const struct route *route = find_route(exchange->path);
    if (text_equal(exchange->path, "/version")) {
        struct buf version = {0};
        buf_append_text(&version, GPUSHARE_VERSION);
        http_reply(exchange, STATUS_OK, "text/plain; charset=utf-8", &version);
    } else if (!route) {
        return false;
    } else if (!exchange->trusted) {
        http_reply_text(
            exchange, STATUS_FORBIDDEN,
            "here the extender answers only programs on loopback; see --extender-listen");
    } else if (exchange->is_post == (route->answer == ANSWER_INSPECT)) {
        http_reply_text(exchange, STATUS_BAD_METHOD, exchange->is_post ? "use GET" : "use POST");
    } else {
        accept_call(extender, exchange, route);
    }
    return true;
}

static struct parked_call *first_parked(const struct extender *extender)
{
    struct link *link = extender->parked.first;
    return link ? CONTAINER_OF(link, struct parked_call, link) : NULL;
}

/* Answers the first call, or with an error refuses it. */
static void unpark(struct extender *extender, const char *error)
{
    struct parked_call *call = CONTAINER_OF(list_pop(&extender->parked), struct parked_call, link);
    if (error)
        refuse(call->exchange, call->route, STATUS_UNAVAILABLE, error);
    else
        answer(extender, call->exchange, call->route);
    free(call);
}

void extender_dismiss(struct extender *extender)
{
    while (extender->parked.count)
        unpark(extender, "allot is stopping");
    guest_binds_dismiss(&extender->binds);
}

void extender_free(struct extender *extender)
{
    extender_dismiss(extender);
    guest_binds_free(&extender->binds);
}

static int64_t tend_parked(struct extender *extender)
{
    struct scheduler *scheduler = extender->scheduler;
    int64_t now_ms = platform_now_ms(scheduler->platform);
    struct parked_call *call = first_parked(extender);
    if (!call)
        return NEVER;
    bool stands_by = scheduler->ready && !scheduler_leads(scheduler);
    int64_t give_up_ms = call->since_ms + (stands_by ? STANDBY_WAIT_MS : LOADING_WAIT_MS);
    int64_t hurry_ms = call->since_ms + PROOF_WAIT_MS;
    if (scheduler_is_current(scheduler))
        unpark(extender, NULL);
    else if (now_ms >= give_up_ms)
        unpark(extender, stands_by ? "this replica of allot is a standby, not the leader"
                                   : "allot's view of the cluster is not current yet");
    else if (now_ms < hurry_ms)
        return hurry_ms;
    else if (!scheduler_hurry_proof(scheduler))
        return give_up_ms;
    return now_ms;
}

int64_t extender_tick(struct extender *extender)
{
    int64_t deadline_ms = tend_parked(extender);
    return min64(deadline_ms, guest_binds_tick(&extender->binds));
}

/*
 * A body goes to each route of the extender and of both webhooks. Each call is answered once, a
 * success in JSON, and the books hold.
 *
 * This file stands in for net/http_server.c, whose framing is libevent's.
 */
#include <string.h>

#include "base/number.h"
#include "base/yaml.h"
#include "base/zone.h"
#include "daemon/admissions.h"
#include "daemon/extender.h"
#include "daemon/webhook.h"
#include "dialect/kinds.h"
#include "fuzz.h"

static const char cluster[] =
    "- kind: Node\n"
    "  metadata:\n"
    "    name: a\n"
    "    annotations: {hami.io/node-nvidia-register: "
    "'A0,4,8000,100,T4,0,true:A1,4,80,100,T4,1,true:'}\n"
    "  status: {allocatable: {cpu: 8, pods: 9, nvidia.com/gpu: 8}}\n"
    "- kind: Node\n"
    "  metadata: {name: b}\n"
    "  status: {allocatable: {cpu: 8, pods: 9, aliyun.com/gpu-count: 2, aliyun.com/gpu-mem: 16}}\n"
    "- kind: ResourceQuota\n"
    "  metadata: {name: q}\n"
    "  spec: {hard: {limits.nvidia.com/gpumem: 20000}}\n"
    "- kind: Pod\n"
    "  metadata:\n"
    "    name: old\n"
    "    uid: old\n"
    "    annotations: {hami.io/vgpu-devices-allocated: 'A0,NVIDIA,6000,0:;'}\n"
    "  spec: {nodeName: a, containers: [{resources: {limits: {nvidia.com/gpumem: 6000}}}]}\n"
    "- kind: Pod\n"
    "  metadata: {name: p, uid: p, resourceVersion: 1}\n"
    "  spec: {containers: [{resources: {limits: {nvidia.com/gpumem: 1000}}}]}\n"
    "- {kind: Queue, metadata: {name: default}, status: {state: Open}}\n"
    "- {kind: Queue, metadata: {name: team}, spec: {capability: {cpu: 4}}, status: {state: "
    "Open}}\n";

struct call {
    struct http_exchange exchange;
    int answers;
};

struct world {
    struct scheduler scheduler;
    struct controller controller;
};

void http_reply(struct http_exchange *exchange, int status, const char *content_type,
                struct buf *body)
{
    CHECK(status == STATUS_OK || status == STATUS_BAD_REQUEST || status == STATUS_SERVER_ERROR);
    CHECK(strstr(content_type, "json"));
    check_json(buf_text(body));
    buf_free(body);
    CONTAINER_OF(exchange, struct call, exchange)->answers++;
}

void http_reply_text(struct http_exchange *exchange, int status, const char *line)
{
    CHECK(status == STATUS_BAD_REQUEST);
    check_printable(line);
    CONTAINER_OF(exchange, struct call, exchange)->answers++;
}

bool http_peer_has_left(const struct http_exchange *exchange)
{
    (void)exchange;
    return false;
}

static int64_t read_clock(struct platform *platform)
{
    (void)platform;
    return HOUR_MS;
}

static struct http_call *send_nowhere(struct platform *platform, const struct http_request *request)
{
    if (request->body)
        check_json(request->body);
    return (struct http_call *)platform;
}

static void cancel_nothing(struct platform *platform, struct http_call *call)
{
    (void)platform, (void)call;
}

static bool keep_json(void *document, const struct value *root, struct err *err)
{
    char *text = json_to_text_new(json_from_value(root));
    CHECK(document_parse(document, text, strlen(text), err));
    free(text);
    return true;
}

static void populate(struct world *world)
{
    static struct document document;
    struct err err;
    CHECK(document.values.count || yaml_read(cluster, strlen(cluster), keep_json, &document, &err));
    VALUE_FOR_EACH (item, document.values.items) {
        enum kind kind = kind_named(NULL, value_get_text(item, "kind"));
        if (kind == KIND_NODE)
            gates_observe(&world->scheduler.gates, item);
        if (kind == KIND_QUEUE)
            cache_put(&world->controller.mirror.cache, cached_decode(API_QUEUE, item));
        sched_put(&world->scheduler.sched, object_decode(fuzz_dialect(), kind, item), HOUR_MS);
    }
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        world->scheduler.feeds[kind].watch.loaded = true;
    world->scheduler.ready = world->controller.ready = true;
}

static struct call post(const char *path, const struct buf *body)
{
    return (struct call){.exchange = {path, true, body->bytes, body->length, .trusted = true}};
}

static void call_extender(struct scheduler *scheduler, const struct buf *body)
{
    static const char *const paths[] = {"/gpushare-scheduler/filter", "/prioritize", "/preempt",
                                        "/filter", "/bind"};
    struct extender extender;
    extender_init(&extender, scheduler, SECOND_MS);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct call call = post(paths[i], body);
        CHECK(extender_take(&extender, &call.exchange));
        extender_tick(&extender);
        extender_dismiss(&extender);
        CHECK(call.answers == 1);
    }
    extender_free(&extender);
}

static void call_webhooks(struct world *world, const struct buf *body)
{
    static const char *names[] = {"allot"};
    const struct webhook_rules rules = {STRINGS_OF(names), .overwrites_default = true};
    struct admissions admissions = {.controller = &world->controller};
    struct call for_pods = post(WEBHOOK_PATH, body), for_jobs = post("/admit", body);
    webhook_answer(&rules, &world->scheduler, &for_pods.exchange);
    CHECK(admissions_take(&admissions, &for_jobs.exchange));
    admissions_dismiss(&admissions);
    CHECK(for_pods.answers == 1 && for_jobs.answers == 1);
}

void fuzz_http(const struct buf *sample)
{
    struct platform platform = {send_nowhere, cancel_nothing, read_clock, read_clock, {0}};
    const struct scheduler_options options = {
        {.guests_only = true, .offer_ms = MINUTE_MS}, fuzz_dialect(), .expects_guests = true};
    struct world world = {
        .controller = {&platform, .options.settings = {"allot", 5, zone_exists,
                                                       .zone_offset_ms = zone_offset_ms}}};
    scheduler_init(&world.scheduler, &platform, &options);
    populate(&world);
    call_extender(&world.scheduler, sample);
    call_webhooks(&world, sample);
    check_books(&world.scheduler.sched);
    scheduler_free(&world.scheduler);
    cache_free(&world.controller.mirror.cache);
}

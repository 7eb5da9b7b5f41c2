#include "node/plugin.h"

#include <kubelet.pb-c.h>
#include <string.h>

#include "base/log.h"
#include "base/number.h"

#define REGISTER_METHOD "/v1beta1.Registration/Register"

/* A kubelet that starts admits its pods soon after, and fails those whose plugin is not back. */
#define RETRY_MS 100
#define FAILURES_BEFORE_WARNING 50
#define ANSWER_MOST_MS (10 * SECOND_MS)

struct plugin *plugin_open(struct loop *loop, const char *folder, const char *resource)
{
    struct plugin *plugin = mem_alloc(1, sizeof *plugin);
    *plugin = (struct plugin){loop, mem_strdup(resource),
                              .socket_name = text_printf("allot-%s.sock", resource)};
    for (char *slash; (slash = strchr(plugin->socket_name, '/'));)
        *slash = '_';
    plugin->path = text_printf("%s/%s", folder, plugin->socket_name);
    plugin->kubelet_path = text_printf("%s/kubelet.sock", folder);
    return plugin;
}

void plugin_close(struct plugin *plugin)
{
    grpc_call_free(&plugin->registration);
    grpc_call_free(&plugin->stream);
    grpc_server_close(plugin->server);
    free(plugin->resource);
    free(plugin->socket_name);
    free(plugin->path);
    free(plugin->kubelet_path);
    free(plugin);
}

/* A menu of memory units would be megabytes long. */
static Kubelet__Options options_of(const struct offer *offer)
{
    Kubelet__Options options = KUBELET__OPTIONS__INIT;
    options.has_preferences = offer->kind != OFFER_UNITS;
    return options;
}

static void take_stream(struct plugin *plugin, struct grpc_call *call)
{
    grpc_call_free(&plugin->stream);
    plugin->stream = call;
    plugin->listed = 0;
    plugin->failures = 0;
    plugin->retry_ms = loop_now_ms() + SECOND_MS; /* So that two agents do not fight in a spin. */
    log_info("the kubelet takes %s from this agent", plugin->resource);
}

struct grpc_call *plugin_take(struct plugin *plugin, const struct offer *offer)
{
    for (struct grpc_call *call; plugin->server && (call = grpc_server_take(plugin->server));) {
        const Kubelet__Options options = options_of(offer);
        if (text_equal(grpc_method(call), PLUGIN_SERVICE "GetDevicePluginOptions"))
            grpc_answer(call, &options.base);
        else if (text_equal(grpc_method(call), PLUGIN_SERVICE "ListAndWatch"))
            take_stream(plugin, call);
        else
            return call;
    }
    return NULL;
}

static Kubelet__Topology *topology_of(const struct offer *offer, const struct ware *ware,
                                      struct arena *arena)
{
    if (!offer->gives_numa_hints || ware->gpu->numa < 0)
        return NULL;
    Kubelet__NumaNode node = KUBELET__NUMA_NODE__INIT;
    Kubelet__Topology topology = KUBELET__TOPOLOGY__INIT;
    node.id = ware->gpu->numa;
    topology.nodes = arena_alloc(arena, 1, sizeof(Kubelet__NumaNode *));
    topology.nodes[topology.n_nodes++] = arena_copy(arena, &node, 1, sizeof node);
    return arena_copy(arena, &topology, 1, sizeof topology);
}

static void send_list(struct plugin *plugin, const struct offer *offer, bool is_able)
{
    struct arena arena = {0};
    VEC(Kubelet__Device *) devices = {0};
    for (const struct ware *ware = offer->wares.items;
         ware < offer->wares.items + offer->wares.count; ware++) {
        Kubelet__Device device = KUBELET__DEVICE__INIT;
        device.health = is_able && ware->is_healthy ? "Healthy" : "Unhealthy";
        device.topology = topology_of(offer, ware, &arena);
        for (int64_t copy = 0; copy < ware->copies; copy++) {
            device.id = offer_id(offer, ware, copy, &arena);
            VEC_PUSH(&devices, arena_copy(&arena, &device, 1, sizeof device));
        }
    }
    Kubelet__DeviceList list = KUBELET__DEVICE_LIST__INIT;
    list.devices = devices.items;
    list.n_devices = devices.count;
    grpc_send(plugin->stream, &list.base);
    VEC_FREE(&devices);
    arena_free(&arena);
}

static uint64_t hash_of(const struct offer *offer, bool is_able)
{
    uint64_t hash = text_hash(offer->gives_numa_hints, text_or(offer->separator, ""));
    for (const struct ware *ware = offer->wares.items;
         ware < offer->wares.items + offer->wares.count; ware++) {
        hash = text_hash(hash + (uint64_t)ware->copies, ware->uuid);
        hash = text_hash(hash + (uint64_t)ware->gpu->numa, is_able && ware->is_healthy ? "+" : "-");
    }
    return hash | 1;
}

static void note_failure(struct plugin *plugin, const struct err *err)
{
    plugin->failures += plugin->failures < INT32_MAX;
    plugin->retry_ms = loop_now_ms() + RETRY_MS;
    if (plugin->failures == FAILURES_BEFORE_WARNING)
        log_warn("cannot register %s with the kubelet, and will go on trying: %s", plugin->resource,
                 err->text);
}

/* A kubelet that starts removes every socket in the folder. */
static void register_anew(struct plugin *plugin, const struct offer *offer)
{
    struct err err;
    grpc_call_free(&plugin->registration);
    if (!plugin->server || !grpc_server_is_reachable(plugin->server)) {
        grpc_server_close(plugin->server);
        plugin->server = grpc_server_open(plugin->loop, plugin->path, &err);
    }
    if (!plugin->server) {
        note_failure(plugin, &err);
        return;
    }
    Kubelet__Options options = options_of(offer);
    Kubelet__Registration request = KUBELET__REGISTRATION__INIT;
    request.version = "v1beta1";
    request.socket = plugin->socket_name;
    request.resource = plugin->resource;
    request.options = &options;
    plugin->registration =
        grpc_invoke(plugin->loop, plugin->kubelet_path, REGISTER_METHOD, &request.base);
    plugin->retry_ms = loop_now_ms() + ANSWER_MOST_MS;
}

/* After a success, the kubelet has until the deadline to open its stream. */
static void hear_registration(struct plugin *plugin)
{
    struct err err;
    if (!plugin->registration || !grpc_is_over(plugin->registration))
        return;
    void *answer = grpc_read(plugin->registration, &kubelet__empty__descriptor, &err);
    if (!answer)
        note_failure(plugin, &err);
    grpc_message_free(answer);
    grpc_call_free(&plugin->registration);
}

int64_t plugin_tick(struct plugin *plugin, const struct offer *offer, bool is_able)
{
    if (plugin->stream && grpc_is_over(plugin->stream)) {
        log_warn("the kubelet has let go of %s; registering again", plugin->resource);
        grpc_call_free(&plugin->stream);
    }
    if (!plugin->stream && loop_now_ms() >= plugin->retry_ms)
        register_anew(plugin, offer);
    hear_registration(plugin);
    if (!plugin->stream)
        return plugin->retry_ms;
    uint64_t hash = hash_of(offer, is_able);
    if (hash != plugin->listed && grpc_is_drained(plugin->stream)) {
        plugin->listed = hash;
        send_list(plugin, offer, is_able);
    }
    return NEVER;
}

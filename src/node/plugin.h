/* One resource's socket: it registers with the kubelet, again and again, and lists the devices. */
#pragma once

#include "net/grpc.h"
#include "node/catalog.h"

#define PLUGIN_SERVICE "/v1beta1.DevicePlugin/"

struct plugin {
    struct loop *loop;
    char *resource, *socket_name, *path, *kubelet_path;
    struct grpc_server *server;
    struct grpc_call *registration, *stream;
    uint64_t listed; /* A hash of what the stream was last sent; 0 for nothing. */
    int64_t retry_ms;
    int failures;
};

struct plugin *plugin_open(struct loop *loop, const char *folder, const char *resource);
void plugin_close(struct plugin *plugin);

/* Returns a call that is not the plugin's own to answer, or NULL. The caller frees it. */
struct grpc_call *plugin_take(struct plugin *plugin, const struct offer *offer);

/* Unless `is_able`, every device is listed as unhealthy. */
int64_t plugin_tick(struct plugin *plugin, const struct offer *offer, bool is_able);

static inline bool plugin_is_connected(const struct plugin *plugin)
{
    return plugin->stream != NULL;
}

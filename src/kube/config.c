#include "kube/config.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "kube/kubeconfig.h"

static bool load_in_cluster(struct kube_config *config, const char *host, const char *directory,
                            struct err *err)
{
    struct arena *arena = &config->arena;
    const char *port = text_or(getenv("KUBERNETES_SERVICE_PORT"), "443");
    bool is_ipv6 = strchr(host, ':') != NULL;
    config->endpoint.url =
        arena_printf(arena, is_ipv6 ? "https://[%s]:%s" : "https://%s:%s", host, port);
    config->user.token_file = arena_printf(arena, "%s/token", directory);

    struct buf text = {0};
    bool ok = file_read_text(arena_printf(arena, "%s/ca.crt", directory), &text, err);
    config->endpoint.ca_pem = arena_strdup(arena, buf_text(&text));
    struct err no_namespace;
    config->ns = arena_strdup(arena, getenv("POD_NAMESPACE"));
    if (text_empty(config->ns) &&
        file_read_word(arena_printf(arena, "%s/namespace", directory), &text, &no_namespace))
        config->ns = arena_strdup(arena, buf_text(&text));
    buf_free(&text);
    return ok || err_prefix(err, "in-cluster settings");
}

/* kubectl skips the files in KUBECONFIG that do not exist. */
static bool load_listed_files(struct kube_config *config, const char *list, const char *context,
                              struct err *err)
{
    struct strings paths = text_split(&config->arena, list, ':');
    struct strings existing = {paths.items, 0};
    for (size_t i = 0; i < paths.count; i++) {
        if (access(paths.items[i], F_OK) == 0)
            existing.items[existing.count++] = paths.items[i];
    }
    if (!existing.count)
        return err_set(err, "KUBECONFIG: no file in %s exists", text_excerpt(list).text);
    return kubeconfig_load(config, existing, context, err);
}

static bool load(struct kube_config *config, const struct kube_config_sources *sources,
                 struct err *err)
{
    const char *path = sources->kubeconfig;
    const char *list = getenv("KUBECONFIG");
    const char *service_host = getenv("KUBERNETES_SERVICE_HOST");
    if (path)
        return kubeconfig_load(config, (struct strings){&path, 1}, sources->context, err);
    if (!text_empty(list))
        return load_listed_files(config, list, sources->context, err);

    path = arena_printf(&config->arena, "%s/.kube/config", text_or(getenv("HOME"), ""));
    bool has_home = access(path, F_OK) == 0;
    /* The pod's token is for its own cluster, not for some other address. */
    bool may_be_pod = !sources->context && !sources->server && !(has_home && sources->prefers_home);
    if (may_be_pod && !text_empty(service_host))
        return load_in_cluster(config, service_host, sources->service_account_dir, err);
    if (has_home)
        return kubeconfig_load(config, (struct strings){&path, 1}, sources->context, err);
    if (sources->server && !sources->context)
        return true;
    return err_set(err,
                   "no cluster is configured: this is not a pod, and %s is missing; "
                   "pass --kubeconfig or set KUBECONFIG",
                   path);
}

bool kube_config_load(struct kube_config *config, const struct kube_config_sources *sources,
                      struct err *err)
{
    *config = (struct kube_config){0};
    bool ok = load(config, sources, err);
    config->ns = text_or(config->ns, "default");
    if (sources->server)
        config->endpoint.url = arena_strdup(&config->arena, sources->server);
    return ok;
}

void kube_config_free(struct kube_config *config)
{
    arena_free(&config->arena);
}

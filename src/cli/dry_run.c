#include "cli/dry_run.h"

#include <stdio.h>

#include "base/file.h"
#include "base/yaml.h"
#include "daemon/charters.h"
#include "kube/client.h"
#include "view/operator_plan.h"

#define REQUEST_MOST_MS MINUTE_MS

struct shelf {
    struct cache *cache;
    enum api_kind kind;
};

static void put(void *context, const struct value *object)
{
    const struct shelf *shelf = context;
    cache_put(shelf->cache, cached_decode(shelf->kind, object));
}

static bool list_all(struct client *client, const char *ns, struct cache *cache, struct err *err)
{
    for (size_t i = 0; i < operator_charter.kind_count; i++) {
        const struct mirrored_kind *each = &operator_charter.kinds[i];
        const struct api_kind_info *kind = &api_kinds[each->kind];
        const struct list_query query = {
            {kind->api_version, kind->resource, .ns = each->is_local ? ns : NULL},
            kind->label_selector,
            .field_selector = kind->field_selector};
        if (client_list(client, &query, put, &(struct shelf){cache, each->kind}, err))
            continue;
        if (!each->optional || each->kind == API_CLUSTER_POLICY || client->is_cut_off)
            return err_prefix(err, "cannot list %s", kind->resource);
        cache_set_absent(cache, each->kind, true);
    }
    return true;
}

static bool read_cluster(const struct kube_config_sources *sources, const char *ns,
                         struct cache *cache, struct err *err)
{
    struct client client = {0};
    bool ok =
        client_open(&client, sources, REQUEST_MOST_MS, err) && list_all(&client, ns, cache, err);
    client_close(&client);
    return ok;
}

static bool put_document(void *cache, const struct value *root, struct err *err)
{
    const char *kind_name = value_get_text(root, "kind");
    if (!kind_name)
        return err_set(err, "a document has no kind");
    VALUE_FOR_EACH (item, text_ends_with(kind_name, "List") ? value_get(root, "items") : NULL) {
        if (!put_document(cache, item, err))
            return false;
    }
    enum api_kind kind = api_kind_named(value_get_text(root, "apiVersion"), kind_name);
    if (kind < API_KIND_COUNT && kind != API_POD)
        put(&(struct shelf){cache, kind}, root);
    return true;
}

static bool read_files(struct strings files, struct cache *cache, struct err *err)
{
    struct buf text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < files.count; i++) {
        ok = file_read_text(files.items[i], &text, err) &&
             (yaml_read_typed(buf_text(&text), text.length, put_document, cache, err) ||
              err_prefix(err, "%s", files.items[i]));
    }
    buf_free(&text);
    return ok;
}

bool dry_run(const struct control_settings *settings, struct strings files,
             const struct kube_config_sources *sources, struct err *err)
{
    struct cache cache = {0};
    struct buf out = {0};
    bool ok = files.count ? read_files(files, &cache, err)
                          : read_cluster(sources, settings->operands->ns, &cache, err);
    ok = ok && operator_plan(&cache, settings, &out, err);
    fputs(buf_text(&out), stdout);
    buf_free(&out);
    cache_free(&cache);
    return ok;
}

#include "node/tenants.h"

#include <string.h>

#include "base/document.h"
#include "base/json.h"
#include "base/number.h"
#include "dialect/containers.h"
#include "dialect/pod.h"

static const char *const container_lists[] = {"initContainers", "containers"};
static const char *const status_lists[] = {"initContainerStatuses", "containerStatuses"};
static const char *const record_prefixes[] = {"allot.dev/", "hami.io/", "volcano.sh/", "ALIYUN_"};

static json_t *copy_members(const struct value *object, struct strings keys)
{
    json_t *copy = json_object();
    for (size_t i = 0; i < keys.count; i++) {
        const struct value *member = value_get(object, keys.items[i]);
        json_with(copy, keys.items[i], member ? json_from_value(member) : NULL);
    }
    return copy;
}

/* The pod with only what says which cards it has, and no container's environment. */
static char *grant_text_of(const struct value *root)
{
    static const char *const identity_keys[] = {"name", "namespace", "uid"};
    static const char *const spec_keys[] = {"nodeName", "schedulerName"};
    static const char *const container_keys[] = {"name", "restartPolicy", "resources"};
    json_t *metadata = copy_members(value_get(root, "metadata"), STRINGS_OF(identity_keys));
    json_t *spec = copy_members(value_get(root, "spec"), STRINGS_OF(spec_keys));
    VALUE_FOR_EACH (annotation, value_get(value_get(root, "metadata"), "annotations")) {
        for (size_t i = 0; i < COUNT_OF(record_prefixes); i++) {
            if (text_starts_with(annotation->key, record_prefixes[i]))
                json_with(json_open_object(metadata, "annotations"), annotation->key,
                          json_from_value(annotation));
        }
    }
    for (size_t i = 0; i < COUNT_OF(container_lists); i++) {
        VALUE_FOR_EACH (container, value_get(value_get(root, "spec"), container_lists[i]))
            json_array_append_new(json_open_array(spec, container_lists[i]),
                                  copy_members(container, STRINGS_OF(container_keys)));
    }
    return json_to_text_new(json_pack("{s:o, s:o}", "metadata", metadata, "spec", spec));
}

static void drop_grant(struct tenant *tenant)
{
    object_free(tenant->pod ? &tenant->pod->object : NULL);
    tenant->pod = NULL;
    mem_replace(&tenant->grant_text, NULL);
}

/* Takes over the text, which may be NULL. Returns whether it is a grant for this pod. */
static bool take_grant(const struct tenants *tenants, struct tenant *tenant, char *text)
{
    struct document document = {0};
    struct err err;
    const struct value *root = text ? document_parse(&document, text, strlen(text), &err) : NULL;
    drop_grant(tenant);
    tenant->grant_text = text;
    if (text_equal(value_get_text(value_get(root, "metadata"), "uid"), tenant->uid))
        tenant->pod =
            as_pod(pod_decode(&(struct decoder){root, .dialect = tenants->dialect}, root));
    document_free(&document);
    return tenant->pod != NULL;
}

static int64_t priority_of(struct decoder *decoder, const struct container *container)
{
    const struct value *value =
        container_resource(container, decoder->dialect->vendors.items[0]->priority);
    return value ? min64(read_quantity(decoder, value, IN_UNITS).amount, INT32_MAX)
                 : LIMITER_PRIORITY_DEFAULT;
}

static void read_asks(const struct dialect *dialect, struct tenant *tenant,
                      const struct value *root)
{
    struct decoder decoder = {root, .dialect = dialect};
    struct containers containers = read_containers(&decoder, value_get(root, "spec"), NULL);
    VEC(struct ask) asks = {0};
    for (const struct container *container = containers.items;
         container < containers.items + containers.count; container++) {
        VALUE_FOR_EACH (limit, container->limits) {
            const struct vendor *vendor = dialect_vendor_for(dialect, limit->key);
            int64_t count = read_quantity(&decoder, limit, IN_UNITS).amount;
            if (vendor && vendor->served_by_agent && count > 0 &&
                text_equal(limit->key, vendor->family.resource))
                VEC_PUSH(&asks, (struct ask){arena_strdup(&tenant->arena, container->name),
                                             vendor->family.resource, count,
                                             .priority = priority_of(&decoder, container)});
        }
    }
    tenant->asks = ARENA_COPY(&tenant->arena, &asks);
    tenant->ask_count = asks.count;
    VEC_FREE(&asks);
    free(containers.items);
    decoder_free(&decoder);
}

static void drop_leash(struct ask *ask)
{
    if (ask->leash)
        free(ask->leash->folder);
    free(ask->leash);
    ask->leash = NULL;
}

void tenant_read_leash(const struct tenants *tenants, const struct tenant *tenant, struct ask *ask)
{
    drop_leash(ask);
    ask->leash = mem_alloc(1, sizeof *ask->leash);
    ask->leash->folder = store_container_folder(tenants->store, tenant->uid, ask->container);
    if (!store_get_limits(ask->leash->folder, &ask->leash->limits))
        drop_leash(ask);
}

/* An earlier process may have served it. */
static void restore(const struct tenants *tenants, struct tenant *tenant)
{
    tenant->is_pinned = take_grant(tenants, tenant, store_get_grant(tenants->store, tenant->uid));
    for (size_t i = 0; tenant->is_pinned && i < tenant->ask_count; i++) {
        tenant->asks[i].is_served = true;
        tenant_read_leash(tenants, tenant, &tenant->asks[i]);
    }
}

static struct tenant *add(struct tenants *tenants, const struct value *root)
{
    const struct value *metadata = value_get(root, "metadata");
    struct tenant *tenant = mem_alloc(1, sizeof *tenant);
    struct arena *arena = &tenant->arena;
    tenant->ns = arena_strdup(arena, text_or(value_get_text(metadata, "namespace"), ""));
    tenant->name = arena_strdup(arena, text_or(value_get_text(metadata, "name"), ""));
    tenant->uid = arena_strdup(arena, text_or(value_get_text(metadata, "uid"), ""));
    tenant->key = arena_printf(arena, "%s/%s", tenant->ns, tenant->name);
    read_asks(tenants->dialect, tenant, root);
    if (tenant->ask_count)
        restore(tenants, tenant);
    map_put(&tenants->by_key, tenant->key, tenant);
    return tenant;
}

static void destroy(struct tenant *tenant)
{
    for (size_t i = 0; i < tenant->ask_count; i++)
        drop_leash(&tenant->asks[i]);
    drop_grant(tenant);
    arena_free(&tenant->arena);
    free(tenant);
}

static void evict(struct tenants *tenants, struct tenant *tenant)
{
    tenants->has_leavers |= tenant->ask_count > 0;
    destroy(map_remove(&tenants->by_key, tenant->key));
}

static const struct value *find_container(const struct value *parent, const char *const lists[2],
                                          const char *name)
{
    const struct value *as_init = value_find(value_get(parent, lists[0]), "name", name);
    return as_init ? as_init : value_find(value_get(parent, lists[1]), "name", name);
}

/* A container with a policy of its own, such as a sidecar, may run again however it ended. */
static bool may_run_again(const struct value *spec, const char *container, bool has_succeeded)
{
    const char *policy = value_get_text(spec, "restartPolicy");
    bool is_init = value_find(value_get(spec, container_lists[0]), "name", container) != NULL;
    if (value_get(find_container(spec, container_lists, container), "restartPolicy"))
        return true;
    if (text_equal(policy, "Never"))
        return false;
    return !has_succeeded || !(is_init || text_equal(policy, "OnFailure"));
}

static bool has_stopped(const struct value *root, const char *container)
{
    const struct value *own = find_container(value_get(root, "status"), status_lists, container);
    const struct value *state = value_get(own, "state");
    const struct value *end = value_get(state, "terminated");
    if (end)
        return may_run_again(value_get(root, "spec"), container,
                             text_equal(value_get_text(end, "exitCode"), "0"));
    return value_get(state, "waiting") && value_count(value_get(own, "lastState"));
}

static void read_status(struct tenants *tenants, struct tenant *tenant, const struct value *root)
{
    const struct value *status = value_get(root, "status");
    const char *phase = value_get_text(status, "phase");
    bool is_finished = text_equal(phase, "Succeeded") || text_equal(phase, "Failed");
    tenants->has_leavers |= is_finished && !tenant->is_finished && tenant->ask_count;
    tenant->is_finished = is_finished;
    tenant->is_admitted = value_get(status, "startTime") != NULL;
    for (size_t i = 0; i < tenant->ask_count; i++) {
        tenant->asks[i].has_stopped = has_stopped(root, tenant->asks[i].container);
        if (is_finished)
            drop_leash(&tenant->asks[i]);
    }
}

static struct tenant *find_namesake(const struct tenants *tenants, const struct value *root)
{
    const struct value *metadata = value_get(root, "metadata");
    return tenants_find(tenants, text_or(value_get_text(metadata, "namespace"), ""),
                        text_or(value_get_text(metadata, "name"), ""));
}

void tenants_put(struct tenants *tenants, const struct value *root)
{
    struct tenant *tenant = find_namesake(tenants, root);
    if (tenant && !text_equal(tenant->uid, value_get_text(value_get(root, "metadata"), "uid"))) {
        evict(tenants, tenant);
        tenant = NULL;
    }
    tenant = tenant ? tenant : add(tenants, root);
    tenant->listing = tenants->listing;
    read_status(tenants, tenant, root);
    if (tenant->ask_count && !tenant->is_pinned)
        take_grant(tenants, tenant, grant_text_of(root));
}

void tenants_remove(struct tenants *tenants, const struct value *root)
{
    struct tenant *tenant = find_namesake(tenants, root);
    if (tenant)
        evict(tenants, tenant);
}

void tenants_begin_list(struct tenants *tenants)
{
    tenants->listing++;
}

void tenants_end_list(struct tenants *tenants)
{
    VEC(struct tenant *) gone = {0};
    MAP_FOR_EACH (entry, &tenants->by_key) {
        if (((struct tenant *)entry->value)->listing != tenants->listing)
            VEC_PUSH(&gone, entry->value);
    }
    for (size_t i = 0; i < gone.count; i++)
        evict(tenants, gone.items[i]);
    VEC_FREE(&gone);
    tenants->has_leavers = true; /* Some may have gone while no agent ran. */
}

void tenants_free(struct tenants *tenants)
{
    MAP_FOR_EACH (entry, &tenants->by_key)
        destroy(entry->value);
    map_free(&tenants->by_key);
}

struct tenant *tenants_find(const struct tenants *tenants, const char *ns, const char *name)
{
    char *key = text_printf("%s/%s", ns, name);
    struct tenant *tenant = map_get(&tenants->by_key, key);
    free(key);
    return tenant;
}

bool tenants_has_live(void *tenants, const char *uid)
{
    MAP_FOR_EACH (entry, &((struct tenants *)tenants)->by_key) {
        const struct tenant *tenant = entry->value;
        if (text_equal(tenant->uid, uid))
            return !tenant->is_finished;
    }
    return false;
}

bool tenant_pin(const struct tenants *tenants, struct tenant *tenant, struct err *err)
{
    if (!tenant->is_pinned)
        tenant->is_pinned = store_put_grant(tenants->store, tenant->uid, tenant->grant_text, err);
    return tenant->is_pinned;
}

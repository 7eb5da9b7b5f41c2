#include "cli/installation.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/json_path.h"

#define POD_LABELS "app.kubernetes.io/name=allot,app.kubernetes.io/component=scheduler"

static void keep_live_pod(void *context, const struct value *pod)
{
    const char *phase = value_get_text(value_get(pod, "status"), "phase");
    if (!value_get(value_get(pod, "metadata"), "deletionTimestamp") &&
        !text_equal(phase, "Succeeded") && !text_equal(phase, "Failed"))
        json_array_append_new(context, json_from_value(pod));
}

static bool is_running(const json_t *pod)
{
    return text_equal(json_text_at(pod, "status.phase"), "Running");
}

/* Any tenant can give a pod those labels, but not in a system's namespace. */
static bool is_systems(const json_t *pod)
{
    const char *ns = json_text_at(pod, "metadata.namespace");
    return text_equal(ns, "allot-system") || text_equal(ns, "kube-system");
}

static int standing_of(const json_t *pod)
{
    return 2 * is_systems(pod) + is_running(pod);
}

static json_t *choose_speaker(const json_t *pods)
{
    json_t *best = NULL;
    for (size_t i = 0; i < json_array_size(pods); i++) {
        json_t *pod = json_array_get(pods, i);
        if (!best || standing_of(pod) > standing_of(best))
            best = pod;
    }
    return best;
}

static void read_arguments(struct installation *installation, struct arena *arena)
{
    json_t *words = json_array();
    json_array_extend(words, json_object_get(installation->container, "command"));
    json_array_extend(words, json_object_get(installation->container, "args"));
    struct strings *arguments = &installation->arguments;
    arguments->items = arena_alloc(arena, json_array_size(words), sizeof *arguments->items);
    for (; arguments->count < json_array_size(words); arguments->count++)
        arguments->items[arguments->count] = arena_strdup(
            arena, text_or(json_string_value(json_array_get(words, arguments->count)), ""));
    json_decref(words);
}

static void describe(struct installation *installation, const json_t *pods, struct arena *arena)
{
    const json_t *pod = installation->pod;
    installation->ns = arena_strdup(arena, json_text_at(pod, "metadata.namespace"));
    installation->name = arena_strdup(arena, json_text_at(pod, "metadata.name"));
    installation->account =
        arena_strdup(arena, text_or(json_text_at(pod, "spec.serviceAccountName"), "default"));
    installation->container = json_array_get(json_at(pod, "spec.containers"), 0);
    read_arguments(installation, arena);
    for (size_t i = 0; i < json_array_size(pods); i++) {
        const json_t *replica = json_array_get(pods, i);
        const char *ns = json_text_at(replica, "metadata.namespace");
        if (text_equal(ns, installation->ns))
            installation->running += is_running(replica);
        else if (is_systems(replica) == is_systems(pod))
            installation->other_ns = arena_strdup(arena, ns);
    }
}

bool installation_find(struct installation *installation, struct client *client, const char *ns,
                       struct arena *arena, struct err *err)
{
    const struct list_query query = {{"v1", "pods", .ns = ns}, .label_selector = POD_LABELS};
    json_t *pods = json_array();
    bool ok = client_list(client, &query, keep_live_pod, pods, err);
    installation->pod = ok ? json_incref(choose_speaker(pods)) : NULL;
    if (installation->pod)
        describe(installation, pods, arena);
    json_decref(pods);
    return ok || client->status == STATUS_FORBIDDEN;
}

void installation_free(struct installation *installation)
{
    for (size_t i = 0; i < installation->copies.count; i++)
        close(installation->copies.items[i]);
    VEC_FREE(&installation->copies);
    json_decref(installation->pod);
}

struct strings installation_flag(const struct installation *installation, const struct flag *flag,
                                 struct arena *arena)
{
    struct strings arguments = installation->arguments;
    struct strings values = {arena_alloc(arena, arguments.count, sizeof *values.items), 0};
    const char *bare = arena_printf(arena, "--%s", flag->name);
    for (size_t i = 0; i < arguments.count; i++) {
        if (!text_starts_with(arguments.items[i], bare))
            continue;
        const char *rest = arguments.items[i] + strlen(bare);
        const char *value = *rest == '=' ? rest + 1 : NULL;
        if (!*rest && !flag->operand)
            value = "true";
        else if (!*rest && i + 1 < arguments.count)
            value = arguments.items[++i];
        if (!text_empty(value))
            values.items[values.count++] = value;
    }
    return values;
}

bool installation_has_switch(const struct installation *installation, const char *name)
{
    struct arena arena = {0};
    struct strings values = installation_flag(installation, &(struct flag){.name = name}, &arena);
    bool is_on = false;
    if (values.count)
        text_to_bool(values.items[values.count - 1], &is_on);
    arena_free(&arena);
    return is_on;
}

/* Returns the volume's `configMap`, or NULL. `*file` is the path within the volume. */
static const json_t *find_source(const struct installation *installation, const char *path,
                                 const char **file)
{
    const json_t *mounts = json_object_get(installation->container, "volumeMounts");
    for (size_t i = 0; i < json_array_size(mounts); i++) {
        const json_t *mount = json_array_get(mounts, i);
        const char *folder = text_or(json_text_at(mount, "mountPath"), "");
        const char *rest = text_starts_with(path, folder) ? path + strlen(folder) : NULL;
        if (!rest || (*rest && *rest != '/' && !text_ends_with(folder, "/")))
            continue;
        *file = *rest ? rest + strspn(rest, "/") : json_text_at(mount, "subPath");
        const json_t *volumes = json_at(installation->pod, "spec.volumes");
        return json_at(json_find(volumes, "name", json_text_at(mount, "name")), "configMap");
    }
    return NULL;
}

static const char *keep_copy(struct installation *installation, const char *text,
                             struct arena *arena, struct err *err)
{
    int descriptor = memfd_create("copy", MFD_CLOEXEC);
    if (descriptor >= 0)
        VEC_PUSH(&installation->copies, descriptor);
    if (descriptor >= 0 && write(descriptor, text, strlen(text)) == (ssize_t)strlen(text))
        return arena_printf(arena, "/dev/fd/%d", descriptor);
    err_set(err, "cannot keep a copy: %s", strerror(errno));
    return NULL;
}

const char *installation_copy_file(struct installation *installation, struct client *client,
                                   const char *path, struct arena *arena, struct err *err)
{
    const char *file = NULL;
    const json_t *source = find_source(installation, path, &file);
    const char *name = json_text_at(source, "name");
    if (!name || !file) {
        err_set(err, "%s is from no ConfigMap", text_excerpt(path).text);
        return NULL;
    }
    const json_t *renamed = json_find(json_at(source, "items"), "path", file);
    const char *key = text_or(json_text_at(renamed, "key"), file);
    const struct api_target target = {"v1", "configmaps", installation->ns, .name = name};
    const struct value *map = client_get(client, target, err);
    const char *text = value_get_text(value_get(map, "data"), key);
    if (map && !text)
        err_set(err, "ConfigMap %s/%s has no key %s", installation->ns, name, key);
    return text ? keep_copy(installation, text, arena, err) : NULL;
}

#include "operator/pod_spec.h"

#include <inttypes.h>
#include <string.h>

#include "base/number.h"
#include "operator/settings.h"

#define VOLUME_DIGEST_LETTERS 6
#define VOLUME_WORD_LETTERS 40

static const char *const container_lists[] = {"initContainers", "containers"};

json_t *tree_digest(const json_t *tree)
{
    char *text = json_dumps(tree, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
    json_t *digest = json_sprintf("%016" PRIx64, text_hash(0, text));
    free(text);
    return digest;
}

/* The API server refuses to apply a list that has a name twice. Consumes the item. */
static void put_named(json_t *list, json_t *item)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (json_equal(json_object_get(json_array_get(list, i), "name"),
                       json_object_get(item, "name"))) {
            json_array_set_new(list, i, item);
            return;
        }
    }
    json_array_append_new(list, item);
}

static json_t *variable(const char *name, json_t *value)
{
    json_t *field = json_object_get(value, "field");
    if (field)
        return json_pack("{s:s, s:{s:{s:s, s:O}}}", "name", name, "valueFrom", "fieldRef",
                         "apiVersion", "v1", "fieldPath", field);
    return json_pack("{s:s, s:o}", "name", name, "value",
                     json_is_string(value) ? json_incref(value)
                                           : json_embedded_new(json_incref(value)));
}

static json_t *variables_of(const json_t *groups)
{
    json_t *variables = json_array();
    for (size_t i = 0; i < json_array_size(groups); i++) {
        json_t *group = json_array_get(groups, i);
        if (json_object_get(group, "name")) {
            put_named(variables, json_incref(group));
            continue;
        }
        const char *name;
        json_t *value;
        json_object_foreach (group, name, value)
            put_named(variables, variable(name, value));
    }
    return variables;
}

/* Equal sources get equal names, and so one volume. Consumes the source. */
static const char *add_volume(struct workshop *workshop, json_t *spec, json_t *source)
{
    const char *path = tree_text(source, "hostPath.path");
    const char *slash = path ? strrchr(path, '/') : NULL;
    const char *word = slash ? slash + 1 : "files";
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz");
    json_t *digest = tree_digest(source);
    const char *name =
        arena_printf(&workshop->round->arena, "%.*s-%.*s",
                     length ? (int)min64((int64_t)length, VOLUME_WORD_LETTERS) : -1,
                     length ? word : "host", VOLUME_DIGEST_LETTERS, json_string_value(digest));
    put_named(json_open_array(spec, "volumes"), json_with(source, "name", json_string(name)));
    json_decref(digest);
    return name;
}

static json_t *source_of(const json_t *mount)
{
    json_t *host = json_object_get(mount, "host");
    json_t *config_map = json_object_get(mount, "filesOf");
    if (config_map)
        return json_pack("{s:{s:O}}", "configMap", "name", config_map);
    if (!host)
        return json_deep_copy(json_object_get(mount, "volume"));
    return json_pack("{s:{s:O, s:s*}}", "hostPath", "path", host, "type",
                     json_is_true(json_object_get(mount, "make")) ? "DirectoryOrCreate" : NULL);
}

static void mount_each_file(struct workshop *workshop, const json_t *mount, const char *volume,
                            json_t *mounts)
{
    static const char *const parts[] = {"data", "binaryData"};
    struct round *round = workshop->round;
    const char *ns = round->settings->operands->ns;
    const char *name = tree_text(mount, "filesOf");
    if (!name) {
        workshop_fail(workshop, "the name of the ConfigMap for %s is not text",
                      tree_text(mount, "at"));
        return;
    }
    const struct cached *config_map = round_get(round, API_CONFIG_MAP, ns, name);
    if (!config_map)
        workshop_fail(workshop, "there is no ConfigMap %s in namespace %s", text_excerpt(name).text,
                      ns);
    const struct value *root = round_read(round, config_map);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        VALUE_FOR_EACH (file, value_get(root, parts[i]))
            json_array_append_new(mounts,
                                  json_pack("{s:s, s:s++, s:s, s:b}", "name", volume, "mountPath",
                                            tree_text(mount, "at"), "/", file->key, "subPath",
                                            file->key, "readOnly", true));
    }
}

static void add_mount(struct workshop *workshop, json_t *spec, json_t *mount, json_t *mounts)
{
    static const char *const short_keys[] = {"host", "volume", "at", "make"};
    json_t *source = source_of(mount);
    const char *path = text_or(tree_text(mount, "at"), tree_text(mount, "host"));
    if (!source || !path) {
        workshop_fail(workshop, "a path of the host is not text");
        json_decref(source);
        return;
    }
    const char *volume = add_volume(workshop, spec, source);
    if (json_object_get(mount, "filesOf")) {
        mount_each_file(workshop, mount, volume, mounts);
        return;
    }
    json_t *entry = json_pack("{s:s, s:s}", "name", volume, "mountPath", path);
    json_object_update(entry, mount);
    for (size_t i = 0; i < COUNT_OF(short_keys); i++)
        json_object_del(entry, short_keys[i]);
    json_array_append_new(mounts, entry);
}

static void take_from_block(struct workshop *workshop, json_t *spec, json_t *container,
                            const char *block)
{
    static const char *const fields[] = {"imagePullPolicy", "resources"};
    struct arena *arena = &workshop->round->arena;
    if (!json_object_get(container, "image"))
        json_with(container, "image", workshop_image(workshop, block));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!json_object_get(container, fields[i]))
            json_with(container, fields[i],
                      json_deep_copy(scope_get(&workshop->scope,
                                               arena_printf(arena, "%s.%s", block, fields[i]))));
    }
    const json_t *secrets =
        scope_get(&workshop->scope, arena_printf(arena, "%s.imagePullSecrets", block));
    for (size_t i = 0; i < json_array_size(secrets); i++)
        put_named(json_open_array(spec, "imagePullSecrets"),
                  json_pack("{s:O}", "name", json_array_get(secrets, i)));
}

static void complete_container(struct workshop *workshop, json_t *spec, json_t *container)
{
    const json_t *mounts = json_object_get(container, "mounts");
    if (tree_text(container, "from"))
        take_from_block(workshop, spec, container, tree_text(container, "from"));
    if (json_object_get(container, "env"))
        json_with(container, "env", variables_of(json_object_get(container, "env")));
    for (size_t i = 0; i < json_array_size(mounts); i++)
        add_mount(workshop, spec, json_array_get(mounts, i),
                  json_open_array(container, "volumeMounts"));
    if (!json_object_get(container, "securityContext"))
        json_with(container, "securityContext", workshop_part(workshop, "privileged"));
    json_object_del(container, "from");
    json_object_del(container, "mounts");
}

/* Of both lists in turn; NULL after the last. */
static json_t *container_at(const json_t *spec, size_t index)
{
    const json_t *first = json_object_get(spec, container_lists[0]);
    size_t count = json_array_size(first);
    return index < count ? json_array_get(first, index)
                         : json_array_get(json_object_get(spec, container_lists[1]), index - count);
}

void pod_spec_complete(struct workshop *workshop, json_t *spec)
{
    for (size_t i = 0; container_at(spec, i); i++)
        complete_container(workshop, spec, container_at(spec, i));
}

void pod_spec_stamp_driver(json_t *spec)
{
    static const char *const fields[] = {"image", "command", "args",
                                         "env",   "envFrom", "volumeMounts"};
    json_t *installed = json_array();
    for (size_t i = 0; container_at(spec, i); i++) {
        for (size_t j = 0; j < COUNT_OF(fields); j++)
            json_array_append(installed, json_object_get(container_at(spec, i), fields[j]));
    }
    json_t *digest = tree_digest(installed);
    for (size_t i = 0; container_at(spec, i); i++)
        put_named(json_open_array(container_at(spec, i), "env"),
                  variable(DRIVER_DIGEST_VARIABLE, digest));
    json_decref(digest);
    json_decref(installed);
}

/*
 * The files are read once for each thing that is wanted: the context's name, the context, its
 * cluster, its user. They are small, and so only the entries in use are ever judged.
 */
#include "kube/kubeconfig.h"

#include <stdlib.h>
#include <string.h>

#include "base/base64.h"
#include "base/file.h"
#include "base/json.h"
#include "base/yaml.h"
#include "dialect/decoder.h"

#define EXEC_EXTENSION "client.authentication.k8s.io/exec"
#define PEM_START "-----BEGIN"
#define ENCODED_PEM_START "LS0tLS1CRUdJ"
#define JWT_START "eyJ"

struct reading {
    struct kube_config *config;
    struct decoder decoder; /* Its arena becomes the config's. */
    struct strings paths;
    const char **texts;
    const char *path; /* Of the file in hand. */
    const char *context, *cluster, *user;

    /* What this pass looks for. */
    const char *list, *name, *body_key;
    void (*read_body)(struct reading *reading, const struct value *body);
    bool found;
};

static void complain(struct reading *reading, const struct value *value, const char *problem)
{
    decoder_fault(&reading->decoder, decoder_complaint(&reading->decoder, value, "%s", problem));
}

/* A relative path starts from the folder of the file that gives it. */
static const char *resolve(struct reading *reading, const char *path)
{
    const char *slash = strrchr(reading->path, '/');
    if (!path || *path == '/' || !slash)
        return path;
    return arena_printf(&reading->decoder.arena, "%.*s/%s", (int)(slash - reading->path),
                        reading->path, path);
}

/* Messages name a file that is missing, so its content must not pass for its name. */
static const char *read_path(struct reading *reading, const struct value *body, const char *key)
{
    const char *path = read_text(&reading->decoder, body, key, NULL);
    if (path && (text_starts_with(path, PEM_START) || text_starts_with(path, ENCODED_PEM_START) ||
                 text_starts_with(path, JWT_START)))
        complain(reading, value_get(body, key), "holds a file's content, not its name");
    return resolve(reading, path);
}

static const char *read_pem_data(struct reading *reading, const struct value *body, const char *key)
{
    const char *encoded = read_text(&reading->decoder, body, key, NULL);
    const char *pem = encoded ? base64_decode(encoded, &reading->decoder.arena) : NULL;
    if (encoded && (!pem || !strstr(pem, PEM_START)))
        complain(reading, value_get(body, key), "is not PEM in base64");
    return pem;
}

static void read_context(struct reading *reading, const struct value *body)
{
    reading->cluster = read_text(&reading->decoder, body, "cluster", "");
    reading->user = read_text(&reading->decoder, body, "user", NULL);
    reading->config->ns = read_text(&reading->decoder, body, "namespace", NULL);
}

static const char *read_authority(struct reading *reading, const struct value *body)
{
    const char *pem = read_pem_data(reading, body, "certificate-authority-data");
    const char *path = read_path(reading, body, "certificate-authority");
    if (pem || !path)
        return pem;
    struct buf text = {0};
    struct err err;
    if (!file_read_text(path, &text, &err))
        complain(reading, value_get(body, "certificate-authority"), err.text);
    pem = arena_strdup(&reading->decoder.arena, buf_text(&text));
    buf_free(&text);
    return pem;
}

static void read_cluster(struct reading *reading, const struct value *body)
{
    struct decoder *decoder = &reading->decoder;
    struct endpoint_settings *endpoint = &reading->config->endpoint;
    endpoint->url = read_text(decoder, body, "server", NULL);
    endpoint->server_name = read_text(decoder, body, "tls-server-name", NULL);
    endpoint->proxy_url = read_text(decoder, body, "proxy-url", NULL);
    endpoint->unverified = read_bool(decoder, body, "insecure-skip-tls-verify");
    endpoint->ca_pem = read_authority(reading, body);
    if (!endpoint->url)
        complain(reading, body, "has no server");
    if (endpoint->unverified && endpoint->ca_pem)
        complain(reading, body, "has both a certificate authority and insecure-skip-tls-verify");

    const struct value *extension =
        value_get(value_find(value_get(body, "extensions"), "name", EXEC_EXTENSION), "extension");
    if (extension) {
        char *json = json_to_text_new(json_from_value(extension));
        reading->config->exec_extension = arena_strdup(&decoder->arena, json);
        free(json);
    }
}

static void read_exec(struct reading *reading, const struct value *body, struct exec_plugin *exec)
{
    struct decoder *decoder = &reading->decoder;
    const char *command = read_text(decoder, body, "command", "");
    exec->command = strchr(command, '/') ? resolve(reading, command) : command;
    exec->arguments = read_strings(decoder, body, "args");
    exec->api_version = read_text(decoder, body, "apiVersion", "");
    exec->install_hint = read_text(decoder, body, "installHint", NULL);
    exec->wants_cluster_info = read_bool(decoder, body, "provideClusterInfo");

    const struct value *env = read_array(decoder, body, "env");
    exec->env.items = arena_alloc(&decoder->arena, value_count(env), sizeof *exec->env.items);
    VALUE_FOR_EACH (variable, env)
        exec->env.items[exec->env.count++] =
            arena_printf(&decoder->arena, "%s=%s", read_text(decoder, variable, "name", ""),
                         read_text(decoder, variable, "value", ""));

    if (!*exec->command || !*exec->api_version)
        complain(reading, body, "needs a command and an apiVersion");
    if (text_equal(value_get_text(body, "interactiveMode"), "Always"))
        complain(reading, body,
                 "wants a terminal (interactiveMode: Always), and a daemon has none");
}

static void add_header(struct reading *reading, const char *name, const struct value *value)
{
    struct strings *headers = &reading->config->user.impersonation;
    const char *text = peek_text(&reading->decoder, value);
    if (text_empty(text))
        return;
    if (strpbrk(text, "\r\n"))
        complain(reading, value, "has a line break");
    headers->items[headers->count++] =
        arena_printf(&reading->decoder.arena, "Impersonate-%s: %s", name, text);
}

static void read_impersonation(struct reading *reading, const struct value *body)
{
    struct decoder *decoder = &reading->decoder;
    struct strings *headers = &reading->config->user.impersonation;
    headers->items = arena_alloc(&decoder->arena, body->span, sizeof *headers->items);
    add_header(reading, "User", value_get(body, "as"));
    add_header(reading, "Uid", value_get(body, "as-uid"));
    VALUE_FOR_EACH (group, read_array(decoder, body, "as-groups"))
        add_header(reading, "Group", group);
    VALUE_FOR_EACH (extra, read_object(decoder, body, "as-user-extra")) {
        struct buf name = {0};
        buf_append_text(&name, "Extra-");
        buf_append_url_encoded(&name, extra->key);
        VALUE_FOR_EACH (value, extra)
            add_header(reading, name.bytes, value);
        buf_free(&name);
    }
}

static void read_user(struct reading *reading, const struct value *body)
{
    struct decoder *decoder = &reading->decoder;
    struct user *user = &reading->config->user;
    user->token = read_text(decoder, body, "token", NULL);
    user->token_file = read_path(reading, body, "tokenFile");
    user->certificate_pem = read_pem_data(reading, body, "client-certificate-data");
    user->certificate_file = read_path(reading, body, "client-certificate");
    user->key_pem = read_pem_data(reading, body, "client-key-data");
    user->key_file = read_path(reading, body, "client-key");
    const char *name = read_text(decoder, body, "username", NULL);
    if (name) {
        const char *password = read_text(decoder, body, "password", "");
        user->basic_auth =
            base64_encode(arena_printf(&decoder->arena, "%s:%s", name, password), &decoder->arena);
    }
    read_impersonation(reading, body);

    const struct value *exec = read_object(decoder, body, "exec");
    if (exec && !user->token && !user->token_file)
        read_exec(reading, exec, &user->exec);
    if (value_get(body, "auth-provider"))
        complain(reading, value_get(body, "auth-provider"),
                 "is not supported; use an exec plugin, such as kubelogin for OIDC");
    if (!(user->certificate_pem || user->certificate_file) != !(user->key_pem || user->key_file))
        complain(reading, body, "needs both a client certificate and its key");
}

static bool on_document(void *context, const struct value *root, struct err *err)
{
    struct reading *reading = context;
    struct decoder *decoder = &reading->decoder;
    decoder->root = root;
    if (root->type != VALUE_OBJECT)
        return err_set(err, "this is not a kubeconfig");
    if (!reading->context)
        reading->context = read_text(decoder, root, "current-context", NULL);
    if (reading->list && !reading->found) {
        const struct value *entry =
            value_find(read_array(decoder, root, reading->list), "name", reading->name);
        const struct value *body = read_object(decoder, entry, reading->body_key);
        reading->found = entry != NULL;
        if (entry)
            reading->read_body(reading, body ? body : entry);
    }
    return !decoder->fault || err_set(err, "%s", decoder->fault);
}

static bool read_files(struct reading *reading, struct err *err)
{
    for (size_t i = 0; i < reading->paths.count; i++) {
        const char *text = reading->texts[i];
        reading->path = reading->paths.items[i];
        if (!yaml_read(text, strlen(text), on_document, reading, err))
            return err_prefix(err, "kubeconfig %s", reading->path);
    }
    return true;
}

static bool find(struct reading *reading, const char *what, const char *name,
                 void (*read_body)(struct reading *, const struct value *), struct err *err)
{
    reading->list = arena_printf(&reading->decoder.arena, "%ss", what);
    reading->body_key = what;
    reading->name = name;
    reading->read_body = read_body;
    reading->found = false;
    return read_files(reading, err) &&
           (reading->found || err_set(err, "kubeconfig %s: no %s is named %s",
                                      reading->paths.items[0], what, text_excerpt(name).text));
}

static bool load_texts(struct reading *reading, struct err *err)
{
    struct arena *arena = &reading->decoder.arena;
    struct buf text = {0};
    bool ok = true;
    reading->texts = arena_alloc(arena, reading->paths.count, sizeof *reading->texts);
    for (size_t i = 0; ok && i < reading->paths.count; i++) {
        ok = file_read_text(reading->paths.items[i], &text, err) || err_prefix(err, "kubeconfig");
        reading->texts[i] = arena_strdup(arena, buf_text(&text));
    }
    buf_free(&text);
    return ok;
}

static bool load(struct reading *reading, struct err *err)
{
    if (!load_texts(reading, err) || !read_files(reading, err))
        return false;
    if (!reading->context)
        return err_set(err, "kubeconfig %s: there is no current-context; set one or pass --context",
                       reading->paths.items[0]);
    return find(reading, "context", reading->context, read_context, err) &&
           find(reading, "cluster", reading->cluster, read_cluster, err) &&
           (!reading->user || find(reading, "user", reading->user, read_user, err));
}

bool kubeconfig_load(struct kube_config *config, struct strings paths, const char *context,
                     struct err *err)
{
    struct reading reading = {config, .decoder = {.arena = config->arena, .holds_secrets = true},
                              .paths = paths, .context = context};
    bool ok = load(&reading, err);
    config->arena = reading.decoder.arena;
    buf_free(&reading.decoder.fingerprint);
    return ok;
}

#include "kube/credentials.h"

#include <stdlib.h>
#include <string.h>

#include "base/base64.h"
#include "base/document.h"
#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"
#include "base/timestamp.h"

/* The kubelet replaces a projected token two minutes or more before it expires. */
#define REREAD_MS (30 * SECOND_MS)
#define REFRESH_PAUSE_LEAST_MS SECOND_MS
#define REFRESH_PAUSE_MOST_MS (5 * SECOND_MS)
#define PLUGIN_POLL_MS 10
#define PLUGIN_TIMEOUT_MS MINUTE_MS

static bool set_authorization(struct credentials *credentials, const char *scheme,
                              const char *secret, struct err *err)
{
    if (text_empty(secret))
        return true;
    if (strpbrk(secret, "\r\n"))
        return err_set(err, "the token has a line break");
    free(credentials->authorization);
    credentials->authorization = text_printf("%s %s", scheme, secret);
    return true;
}

/* On a failure `*slot` keeps its last good value. */
static bool reread(const char *path, char **slot, struct err *err)
{
    struct buf text = {0};
    bool ok = !path || (file_read_word(path, &text, err) &&
                        (text.length || err_set(err, "%s is empty", path)));
    if (ok && path)
        mem_replace(slot, text.bytes);
    buf_free(&text);
    return ok;
}

static bool reread_files(struct credentials *credentials, struct err *err)
{
    const struct user *user = &credentials->config->user;
    char *token = NULL;
    bool ok = reread(user->token_file, &token, err) &&
              set_authorization(credentials, "Bearer", token, err) &&
              reread(user->certificate_file, &credentials->certificate_pem, err) &&
              reread(user->key_file, &credentials->key_pem, err);
    free(token);
    return ok;
}

static json_t *describe_cluster(const struct kube_config *config, struct arena *arena)
{
    const struct endpoint_settings *endpoint = &config->endpoint;
    const char *const fields[][2] = {
        {"server", endpoint->url},
        {"tls-server-name", endpoint->server_name},
        {"proxy-url", endpoint->proxy_url},
        {"certificate-authority-data",
         endpoint->ca_pem ? base64_encode(endpoint->ca_pem, arena) : NULL},
    };
    json_t *cluster = json_pack("{s:b}", "insecure-skip-tls-verify", endpoint->unverified);
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (fields[i][1])
            json_object_set_new(cluster, fields[i][0], json_printable(fields[i][1]));
    }
    if (config->exec_extension)
        json_object_set_new(cluster, "config",
                            json_loads(config->exec_extension, JSON_DECODE_ANY, NULL));
    return cluster;
}

static bool start_plugin(struct credentials *credentials, struct err *err)
{
    const struct exec_plugin *exec = &credentials->config->user.exec;
    struct arena arena = {0};
    json_t *cluster =
        exec->wants_cluster_info ? describe_cluster(credentials->config, &arena) : NULL;
    char *info = json_to_text_new(
        json_pack("{s:o, s:s, s:{s:b, s:o*}}", "apiVersion", json_printable(exec->api_version),
                  "kind", "ExecCredential", "spec", "interactive", false, "cluster", cluster));
    struct strings env = {arena_alloc(&arena, exec->env.count + 1, sizeof *env.items), 0};
    for (; env.count < exec->env.count; env.count++)
        env.items[env.count] = exec->env.items[env.count];
    env.items[env.count++] = arena_printf(&arena, "KUBERNETES_EXEC_INFO=%s", info);

    bool ok = subprocess_start(&credentials->plugin, exec->command, exec->arguments, env, err);
    if (!ok && exec->install_hint)
        err_set(err, "%s. %s", err->text, exec->install_hint);
    free(info);
    arena_free(&arena);
    return ok;
}

/* Renews when four fifths of the lifetime have passed, so no request waits for the plugin. */
static int64_t refresh_delay_ms(const char *expiry)
{
    int64_t expiry_ms;
    if (!expiry || !timestamp_parse(expiry, &expiry_ms))
        return NEVER;
    return max64(REFRESH_PAUSE_LEAST_MS, (expiry_ms - loop_unix_ms()) * 4 / 5);
}

static bool take_status(struct credentials *credentials, const struct value *status,
                        struct err *err)
{
    const char *token = value_get_text(status, "token");
    const char *certificate = text_or(value_get_text(status, "clientCertificateData"), NULL);
    const char *key = text_or(value_get_text(status, "clientKeyData"), NULL);
    if (text_empty(token) && !(certificate && key))
        return err_set(err, "it printed neither a token nor a certificate and key");
    if (!set_authorization(credentials, "Bearer", token, err))
        return false;
    if (certificate && key) {
        mem_replace(&credentials->certificate_pem, certificate);
        mem_replace(&credentials->key_pem, key);
    }
    credentials->refresh_ms =
        add64(loop_now_ms(), refresh_delay_ms(value_get_text(status, "expirationTimestamp")));
    credentials->ready = true;
    credentials->failures = 0;
    return true;
}

static bool take_output(struct credentials *credentials, struct err *err)
{
    struct subprocess *plugin = &credentials->plugin;
    if (!plugin->succeeded) {
        if (text_ends_with(buf_text(&plugin->errors), "\n"))
            buf_truncate(&plugin->errors, plugin->errors.length - 1);
        return err_set(err, "it failed: %s", text_or(buf_text(&plugin->errors), "no message"));
    }
    struct document document = {0};
    const struct value *root =
        document_parse(&document, buf_text(&plugin->output), plugin->output.length, err);
    bool ok = root ? take_status(credentials, value_get(root, "status"), err)
                   : err_prefix(err, "it printed no ExecCredential");
    document_free(&document);
    return ok;
}

static bool poll_plugin(struct credentials *credentials, int64_t now_ms, struct err *err)
{
    bool ended = subprocess_poll(&credentials->plugin);
    if (!ended && now_ms < credentials->refreshed_ms + PLUGIN_TIMEOUT_MS)
        return true;
    bool ok = ended ? take_output(credentials, err) : err_set(err, "it did not end in a minute");
    subprocess_free(&credentials->plugin);
    return ok;
}

static bool refresh(struct credentials *credentials, int64_t now_ms, struct err *err)
{
    credentials->refreshed_ms = now_ms;
    credentials->refresh_ms = now_ms + REREAD_MS;
    return reread_files(credentials, err) &&
           (!credentials->config->user.exec.command || start_plugin(credentials, err));
}

int64_t credentials_tick(struct credentials *credentials)
{
    int64_t now_ms = loop_now_ms();
    struct err err;
    bool ok = credentials->plugin.pid
                  ? poll_plugin(credentials, now_ms, &err)
                  : now_ms < credentials->refresh_ms || refresh(credentials, now_ms, &err);
    if (!ok) {
        const char *command = credentials->config->user.exec.command;
        log_warn("cannot get credentials from %s: %s", text_or(command, "their files"), err.text);
        credentials->failures += credentials->failures < INT32_MAX;
        credentials->refresh_ms =
            now_ms +
            doubling_delay(REFRESH_PAUSE_LEAST_MS, REFRESH_PAUSE_MOST_MS, credentials->failures);
    }
    return credentials->plugin.pid ? now_ms + PLUGIN_POLL_MS : credentials->refresh_ms;
}

void credentials_doubt(struct credentials *credentials)
{
    credentials->refresh_ms =
        min64(credentials->refresh_ms, credentials->refreshed_ms + REFRESH_PAUSE_LEAST_MS);
}

bool credentials_init(struct credentials *credentials, const struct kube_config *config,
                      struct err *err)
{
    const struct user *user = &config->user;
    *credentials = (struct credentials){
        .config = config,
        .ready = !user->exec.command,
        .certificate_pem = mem_strdup(user->certificate_pem),
        .key_pem = mem_strdup(user->key_pem),
    };
    return (set_authorization(credentials, "Basic", user->basic_auth, err) &&
            set_authorization(credentials, "Bearer", user->token, err) &&
            reread_files(credentials, err)) ||
           err_prefix(err, "credentials");
}

void credentials_free(struct credentials *credentials)
{
    subprocess_free(&credentials->plugin);
    free(credentials->authorization);
    free(credentials->certificate_pem);
    free(credentials->key_pem);
}

struct http_identity credentials_identity(const struct credentials *credentials)
{
    return (struct http_identity){credentials->authorization,
                                  {credentials->certificate_pem, credentials->key_pem},
                                  credentials->config->user.impersonation};
}

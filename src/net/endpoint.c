#include "net/endpoint.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/buf.h"
#include "base/mem.h"
#include "base/text.h"
#include "net/address.h"

#define CONNECT_TIMEOUT_MS 10000L
#define TLS_SCHEME "https://"

static const char *url_part(CURLU *url, CURLUPart part, struct arena *arena)
{
    char *text = NULL;
    curl_url_get(url, part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
    const char *copy = arena_strdup(arena, text_or(text, ""));
    curl_free(text);
    return copy;
}

const char *url_host(const char *text, struct arena *arena)
{
    CURLU *url = curl_url();
    curl_url_set(url, CURLUPART_URL, text, 0);
    const char *host = url_part(url, CURLUPART_HOST, arena);
    curl_url_cleanup(url);
    return *host == '[' ? arena_printf(arena, "%.*s", (int)strlen(host) - 2, host + 1) : host;
}

/* libcurl verifies the URL's host. So the URL gets the expected name, and a detour the address. */
static void take_url(struct endpoint *endpoint, CURLU *url, struct arena *arena)
{
    const char *scheme = url_part(url, CURLUPART_SCHEME, arena);
    const char *host = url_part(url, CURLUPART_HOST, arena);
    const char *port = url_part(url, CURLUPART_PORT, arena);
    const char *path = url_part(url, CURLUPART_PATH, arena);
    const char *name = endpoint->settings.server_name;
    endpoint->uses_tls = text_equal(scheme, "https");
    endpoint->is_loopback = host_is_loopback(host);
    bool is_usual_port = !name && text_equal(port, endpoint->uses_tls ? "443" : "80");
    endpoint->authority = is_usual_port ? mem_strdup(host) : text_printf("%s:%s", host, port);
    if (name && endpoint->uses_tls) {
        char *detour = text_printf("::%s:%s", host, port);
        endpoint->connect_to = curl_slist_append(NULL, detour);
        free(detour);
        host = name;
    }
    int path_length = (int)strlen(path) - text_ends_with(path, "/");
    endpoint->base_path = text_printf("%.*s", path_length, path);
    endpoint->base_url = text_printf("%s://%s:%s%s", scheme, host, port, endpoint->base_path);
}

static bool is_tls_url(const char *url)
{
    return url && strncasecmp(url, TLS_SCHEME, strlen(TLS_SCHEME)) == 0;
}

static bool has_tls_proxy(const struct endpoint *endpoint)
{
    static const char *const variables[] = {"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"};
    if (endpoint->settings.proxy_url || endpoint->is_loopback)
        return is_tls_url(endpoint->settings.proxy_url);
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (is_tls_url(getenv(variables[i])))
            return true;
    }
    return false;
}

static const char *without_password(const char *url)
{
    const char *end_of_user = strrchr(url, '@');
    return end_of_user ? end_of_user + 1 : url;
}

bool endpoint_init(struct endpoint *endpoint, const struct endpoint_settings *settings,
                   struct err *err)
{
    *endpoint = (struct endpoint){.settings = *settings};
    struct arena arena = {0};
    CURLU *url = curl_url();
    bool ok = curl_url_set(url, CURLUPART_URL, settings->url, CURLU_DEFAULT_SCHEME) == CURLUE_OK &&
              text_starts_with(url_part(url, CURLUPART_SCHEME, &arena), "http");
    if (ok)
        take_url(endpoint, url, &arena);
    else
        err_set(err, "server: %s is not an https URL",
                text_excerpt(without_password(settings->url)).text);
    endpoint->has_tls_proxy = has_tls_proxy(endpoint);
    curl_url_cleanup(url);
    arena_free(&arena);
    return ok;
}

void endpoint_free(struct endpoint *endpoint)
{
    free(endpoint->base_url);
    free(endpoint->base_path);
    free(endpoint->authority);
    curl_slist_free_all(endpoint->connect_to);
}

static void set_pem(CURL *easy, CURLoption option, const char *pem)
{
    if (!pem)
        return;
    struct curl_blob blob = {(void *)pem, strlen(pem), CURL_BLOB_COPY};
    curl_easy_setopt(easy, option, &blob);
}

static void apply_tls(const struct endpoint *endpoint, struct client_keys keys, CURL *easy)
{
    const struct endpoint_settings *settings = &endpoint->settings;
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    set_pem(easy, CURLOPT_SSLCERT_BLOB, keys.certificate_pem);
    set_pem(easy, CURLOPT_SSLKEY_BLOB, keys.key_pem);
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, endpoint->connect_to);
    if (settings->unverified) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    } else if (settings->ca_pem) {
        /* The cluster's authority replaces the system's; it does not join them. */
        set_pem(easy, CURLOPT_CAINFO_BLOB, settings->ca_pem);
        curl_easy_setopt(easy, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
}

/* As in kubectl: a configured proxy is always used, and the environment's not for loopback. */
static void apply_proxy(const struct endpoint *endpoint, CURL *easy)
{
    if (endpoint->settings.proxy_url) {
        curl_easy_setopt(easy, CURLOPT_PROXY, endpoint->settings.proxy_url);
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "");
    } else if (endpoint->is_loopback) {
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    }
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
}

CURL *endpoint_open(const struct endpoint *endpoint, const char *path, struct client_keys keys)
{
    CURL *easy = curl_easy_init();
    CHECK(easy);
    char *url = text_printf("%s%s", endpoint->base_url, path);
    curl_easy_setopt(easy, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    /* Where large bodies share an HTTP/2 connection, libcurl 7.88 can overlook the end of one. */
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, USER_AGENT);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    if (endpoint->uses_tls)
        apply_tls(endpoint, keys, easy);
    apply_proxy(endpoint, easy);
    return easy;
}

/* Where requests go, and how that server is told from an impostor. */
#pragma once

#include <curl/curl.h>

#include "base/arena.h"
#include "base/err.h"

#define USER_AGENT "allot/" ALLOT_VERSION

/* Borrowed strings; all but the URL may be NULL. */
struct endpoint_settings {
    const char *url;
    const char *server_name; /* To expect in its certificate, if that is not the URL's host. */
    const char *proxy_url;   /* Without one, the usual environment variables apply. */
    const char *ca_pem;      /* Without one, the system's authorities are trusted. */
    bool unverified;
};

struct endpoint {
    struct endpoint_settings settings;
    char *base_url;  /* With no slash at its end. */
    char *base_path; /* The part of that after the port. */
    char *authority; /* For the Host header. */
    struct curl_slist *connect_to;
    bool uses_tls, is_loopback;
    bool has_tls_proxy; /* Or may have: NO_PROXY is not considered. */
};

/* A client's certificate and its key; or NULL. */
struct client_keys {
    const char *certificate_pem, *key_pem;
};

bool endpoint_init(struct endpoint *endpoint, const struct endpoint_settings *settings,
                   struct err *err);
void endpoint_free(struct endpoint *endpoint);

/* A new transfer for `path` on the server, by HTTP/1.1. It copies the path and the keys. */
CURL *endpoint_open(const struct endpoint *endpoint, const char *path, struct client_keys keys);

/* Without brackets; empty if the text is no URL. */
const char *url_host(const char *text, struct arena *arena);

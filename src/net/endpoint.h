/* Where requests go, and how that server is told from an impostor. */
#pragma once

#include <curl/curl.h>

#include "base/arena.h"
#include "base/err.h"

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
    char *base_url; /* With no slash at its end. */
    char *host_header;
    struct curl_slist *connect_to;
    bool uses_tls, is_loopback;
};

bool endpoint_init(struct endpoint *endpoint, const struct endpoint_settings *settings,
                   struct err *err);
void endpoint_free(struct endpoint *endpoint);

/* Points a transfer at `path` on the server. */
void endpoint_apply(const struct endpoint *endpoint, const char *path, CURL *easy);

/* Without brackets; empty if the text is no URL. */
const char *url_host(const char *text, struct arena *arena);

void curl_set_pem(CURL *easy, CURLoption option, const char *pem); /* Does nothing for NULL. */

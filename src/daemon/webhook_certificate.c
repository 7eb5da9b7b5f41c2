#include "daemon/webhook_certificate.h"

#include <string.h>

#include "base/base64.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/number.h"
#include "net/address.h"
#include "net/endpoint.h"

#define API_VERSION "admissionregistration.k8s.io/v1"
#define RESOURCE "mutatingwebhookconfigurations"

/* Each start leaves a certificate behind. A replica whose own is dropped adds it again. */
#define BUNDLED_MAX 32
#define SPREADING_MOST_MS (10 * SECOND_MS)

static int64_t unix_ms_of(const struct webhook_certificate *own)
{
    return own->writer->platform->unix_ms(own->writer->platform);
}

static void on_put(void *context, const struct value *object)
{
    struct webhook_certificate *own = context;
    const struct value *webhooks = value_get(object, "webhooks");
    json_decref(own->webhooks);
    own->webhooks = webhooks ? json_from_value(webhooks) : NULL;
    mem_replace(&own->version, value_get_text(value_get(object, "metadata"), "resourceVersion"));
    own->has_news = true;
}

static void on_remove(void *context, const struct value *object)
{
    (void)object;
    on_put(context, NULL);
}

static void on_begin_list(void *context)
{
    on_put(context, NULL);
}

static void on_end_list(void *context)
{
    const struct webhook_certificate *own = context;
    if (!own->version && own->watch.lists == 1)
        log_info("MutatingWebhookConfiguration %s does not exist yet, so nothing calls the webhook",
                 own->options.configuration);
}

static json_t *client_config(const struct webhook_certificate *own, size_t index)
{
    return json_object_get(json_array_get(own->webhooks, index), "clientConfig");
}

static const char *text_in(const json_t *object, const char *key)
{
    return text_or(json_string_value(json_object_get(object, key)), "");
}

/* Adds the names by which the API server will call. Returns whether any was new. */
static bool learn_names(struct webhook_certificate *own)
{
    struct arena arena = {0};
    bool learnt = false;
    for (size_t i = 0; i < json_array_size(own->webhooks); i++) {
        const json_t *service = json_object_get(client_config(own, i), "service");
        const char *name = service ? arena_printf(&arena, "%s.%s.svc", text_in(service, "name"),
                                                  text_in(service, "namespace"))
                                   : url_host(text_in(client_config(own, i), "url"), &arena);
        if (!*name || strings_contain(text_split_list(&arena, own->names), name))
            continue;
        mem_replace(&own->names, arena_printf(&arena, "%s,%s", own->names, name));
        learnt = true;
    }
    arena_free(&arena);
    return learnt;
}

static void make_next(struct webhook_certificate *own)
{
    struct arena arena = {0};
    certificate_free(&own->next);
    own->next = certificate_make(text_split_list(&arena, own->names), unix_ms_of(own),
                                 own->options.lifetime_ms);
    /* If it cannot be published, it is still better than one that has expired. */
    own->switch_unix_ms = own->served.expires_unix_ms - own->options.lifetime_ms / 8;
    own->has_news = true;
    arena_free(&arena);
}

static void serve_next(struct webhook_certificate *own)
{
    struct err err;
    CHECK(tls_use_text(own->tls, (struct tls_material){own->next.pem, .key = own->next.key_pem},
                       &err));
    certificate_free(&own->served);
    own->served = own->next;
    own->next = (struct certificate){0};
    log_info("the webhook serves a new certificate for %s", own->names);
}

void webhook_certificate_init(struct webhook_certificate *own, struct writer *writer,
                              struct tls *tls, const struct webhook_certificate_options *options,
                              int64_t watch_timeout_s)
{
    struct arena arena = {0};
    const char *host = address_host(options->address, &arena);
    *own = (struct webhook_certificate){*options, writer, .tls = tls};
    own->names =
        text_printf("localhost,127.0.0.1%s%s", *host && !text_equal(host, "127.0.0.1") ? "," : "",
                    text_equal(host, "127.0.0.1") ? "" : host);
    own->field_selector = text_printf("metadata.name=%s", options->configuration);
    const struct watch_options watching = {
        {API_VERSION, .resource = RESOURCE},
        own->field_selector,
        .lane = LANE_WATCH,
        watch_timeout_s,
        {on_begin_list, on_end_list, on_put, on_remove, own},
        .optional = true,
    };
    watch_init(&own->watch, writer->platform, &watching);
    make_next(own);
    serve_next(own);
    arena_free(&arena);
}

void webhook_certificate_free(struct webhook_certificate *own)
{
    watch_free(&own->watch);
    json_decref(own->webhooks);
    certificate_free(&own->served);
    certificate_free(&own->next);
    free(own->field_selector);
    free(own->version);
    free(own->names);
}

/* Returns the webhook's caBundle with our certificates in it, or NULL if it has them. */
static json_t *completed_bundle(const struct webhook_certificate *own, size_t index)
{
    struct arena arena = {0};
    const char *old =
        text_or(base64_decode(text_in(client_config(own, index), "caBundle"), &arena), "");
    const char *served = strstr(old, own->served.pem) ? "" : own->served.pem;
    const char *next = !own->next.pem || strstr(old, own->next.pem) ? "" : own->next.pem;
    json_t *bundle = NULL;
    if (*served || *next) {
        char *kept = certificate_prune_bundle(old, unix_ms_of(own), BUNDLED_MAX);
        bundle =
            json_string(base64_encode(arena_printf(&arena, "%s%s%s", kept, served, next), &arena));
        free(kept);
    }
    arena_free(&arena);
    return bundle;
}

static bool on_published(void *context, const struct write *write,
                         const struct http_response *response)
{
    const struct webhook_certificate *own = context;
    if (status_is_success(response->status) || !text_equal(write->version, own->version))
        return false;
    log_write(api_object_moved_on(response) ? LEVEL_DEBUG : LEVEL_WARN,
              "cannot publish the webhook's certificate: %s", api_failure(response).text);
    return true;
}

/* Returns whether every bundle has our certificates already. */
static bool publish(struct webhook_certificate *own)
{
    json_t *changed = json_array();
    for (size_t i = 0; i < json_array_size(own->webhooks); i++) {
        json_t *bundle = completed_bundle(own, i);
        if (bundle)
            json_array_append_new(changed,
                                  json_pack("{s:s, s:{s:o}}", "name",
                                            text_in(json_array_get(own->webhooks, i), "name"),
                                            "clientConfig", "caBundle", bundle));
    }
    if (!json_array_size(changed)) {
        json_decref(changed);
        return true;
    }
    const struct api_target target = {API_VERSION, RESOURCE, .name = own->options.configuration};
    char *patch = json_to_text_new(json_pack("{s:{s:o}, s:o}", "metadata", "resourceVersion",
                                             json_printable(own->version), "webhooks", changed));
    writer_add(own->writer,
               (struct write){URGENCY_PLACEMENT, "PATCH", CONTENT_STRATEGIC_PATCH, api_path(target),
                              patch, mem_strdup(RESOURCE), mem_strdup(own->version),
                              .on_done = on_published, .context = own});
    return false;
}

int64_t webhook_certificate_tick(struct webhook_certificate *own)
{
    int64_t lifetime_ms = own->options.lifetime_ms;
    int64_t unix_ms = unix_ms_of(own);
    int64_t deadline_ms = watch_tick(&own->watch);
    if (own->has_news && learn_names(own)) {
        make_next(own);
        serve_next(own); /* The old one is of no use under the new name. */
    }
    if (own->next.pem && unix_ms >= own->switch_unix_ms)
        serve_next(own);
    int64_t renew_unix_ms = own->served.expires_unix_ms - lifetime_ms / 2;
    if (!own->next.pem && unix_ms >= renew_unix_ms)
        make_next(own);
    if (own->has_news && own->version && publish(own))
        own->switch_unix_ms =
            min64(own->switch_unix_ms, unix_ms + min64(SPREADING_MOST_MS, lifetime_ms / 8));
    own->has_news = false;

    /* The wall clock may jump, so it is read again now and then. */
    int64_t left_ms = (own->next.pem ? own->switch_unix_ms : renew_unix_ms) - unix_ms;
    return min64(deadline_ms, platform_now_ms(own->writer->platform) + min64(left_ms, MINUTE_MS));
}

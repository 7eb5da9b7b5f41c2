/*
 * The webhook's own certificate, for when it is given none.
 *
 * Each replica signs its own and adds it to the caBundle of the webhook's configuration. So no key
 * is stored or shared, and no replica waits for another. At half its life a successor is added to
 * the bundle, and it is served once the API servers have had time to see it.
 */
#pragma once

#include "base/json.h"
#include "kube/watch.h"
#include "kube/writer.h"
#include "net/certificate.h"
#include "net/tls.h"

/* Its strings must outlive the certificate. */
struct webhook_certificate_options {
    const char *configuration; /* The MutatingWebhookConfiguration's name. */
    const char *address;       /* That the webhook listens on. */
    int64_t lifetime_ms;
};

/* Must not move once it is initialised. */
struct webhook_certificate {
    struct webhook_certificate_options options;
    struct writer *writer;
    struct tls *tls;
    struct watch watch;
    char *field_selector;

    json_t *webhooks; /* Of the configuration as last seen, or NULL. */
    char *version;
    bool has_news;

    char *names; /* That the certificates are for, joined by commas. */
    struct certificate served, next;
    int64_t switch_unix_ms;
};

/* Gives `tls` its first certificate at once. The writer must be open whoever leads. */
void webhook_certificate_init(struct webhook_certificate *own, struct writer *writer,
                              struct tls *tls, const struct webhook_certificate_options *options,
                              int64_t watch_timeout_s);
void webhook_certificate_free(struct webhook_certificate *own);
int64_t webhook_certificate_tick(struct webhook_certificate *own);

/* Self-signed certificates, and bundles of them, as PEM text. */
#pragma once

#include "base/text.h"

/* All zero is none. */
struct certificate {
    char *pem, *key_pem;
    int64_t expires_unix_ms;
};

/* `names` are host names and addresses. */
struct certificate certificate_make(struct strings names, int64_t unix_ms, int64_t lifetime_ms);
void certificate_free(struct certificate *certificate);

/* The bundle without expired certificates, and with only the last `own_max` of those that
 * certificate_make() made. The caller frees it. */
char *certificate_prune_bundle(const char *bundle, int64_t unix_ms, size_t own_max);

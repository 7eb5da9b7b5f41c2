/* A server's side of TLS: its certificate, and which clients it accepts. */
#pragma once

#include <openssl/types.h>
#include <stdint.h>

#include "base/err.h"

/* Paths or their text, as each function says. Without authorities, no client needs a
 * certificate. */
struct tls_material {
    const char *certificate, *key, *client_authorities;
};

/* All zero has no certificate yet. */
struct tls {
    SSL_CTX *context;
    struct tls_material paths; /* Borrowed; all NULL unless it follows files. */
    uint64_t files_hash;
};

/* Both leave it as it was on a failure. The files are read again for each new connection. */
bool tls_use_text(struct tls *tls, struct tls_material pem, struct err *err);
bool tls_use_files(struct tls *tls, struct tls_material paths, struct err *err);

SSL *tls_new_session(struct tls *tls); /* It must have a certificate. */
void tls_free(struct tls *tls);

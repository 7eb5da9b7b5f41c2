#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define NO_PASSPHRASE "" /* With NULL, OpenSSL would ask the terminal for one. */

static bool use_chain(SSL_CTX *context, const char *pem)
{
    BIO *bio = BIO_new_mem_buf(pem, -1);
    X509 *leaf = PEM_read_bio_X509(bio, NULL, NULL, NO_PASSPHRASE);
    bool ok = leaf && SSL_CTX_use_certificate(context, leaf);
    X509_free(leaf);
    for (X509 *link; ok && (link = PEM_read_bio_X509(bio, NULL, NULL, NO_PASSPHRASE));) {
        ok = SSL_CTX_add1_chain_cert(context, link);
        X509_free(link);
    }
    BIO_free(bio);
    return ok;
}

static bool use_key(SSL_CTX *context, const char *pem, struct err *err)
{
    BIO *bio = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(bio, NULL, NULL, NO_PASSPHRASE);
    BIO_free(bio);
    if (!key)
        return err_set(err, "the key is not in PEM, or needs a passphrase");
    bool ok = SSL_CTX_use_PrivateKey(context, key) && SSL_CTX_check_private_key(context);
    EVP_PKEY_free(key);
    return ok || err_set(err, "the key is not that of the certificate");
}

static bool require_clients(SSL_CTX *context, const char *pem)
{
    BIO *bio = BIO_new_mem_buf(pem, -1);
    bool any = false;
    for (X509 *authority; (authority = PEM_read_bio_X509(bio, NULL, NULL, NO_PASSPHRASE));) {
        any |= X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority) == 1;
        X509_free(authority);
    }
    BIO_free(bio);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    return any;
}

static bool configure(SSL_CTX *context, struct tls_material pem, struct err *err)
{
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    /* A session that could be resumed would outlive a change of the authorities. */
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    if (!use_chain(context, pem.certificate))
        return err_set(err, "the certificate is not in PEM, or is too weak");
    if (pem.client_authorities && !require_clients(context, pem.client_authorities))
        return err_set(err, "the clients' authority is not a certificate in PEM");
    return use_key(context, pem.key, err);
}

bool tls_use_text(struct tls *tls, struct tls_material pem, struct err *err)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    CHECK(context);
    bool ok = configure(context, pem, err);
    ERR_clear_error(); /* Or the next connection would be blamed. */
    SSL_CTX_free(ok ? tls->context : context);
    if (ok)
        tls->context = context;
    return ok;
}

/* Fails only once for the same bad files. */
static bool follow_files(struct tls *tls, struct err *err)
{
    const struct tls_material paths = tls->paths;
    struct buf certificate = {0};
    struct buf key = {0};
    struct buf authorities = {0};
    bool ok =
        file_read_text(paths.certificate, &certificate, err) &&
        file_read_text(paths.key, &key, err) &&
        (!paths.client_authorities || file_read_text(paths.client_authorities, &authorities, err));
    const struct tls_material pem = {buf_text(&certificate), buf_text(&key),
                                     paths.client_authorities ? buf_text(&authorities) : NULL};
    uint64_t hash =
        text_hash(text_hash(text_hash(ok, pem.certificate), pem.key), buf_text(&authorities));
    if (hash == tls->files_hash)
        ok = true;
    else if (ok && !tls_use_text(tls, pem, err))
        ok =
            err_prefix(err, "%s, %s%s%s", paths.certificate, paths.key,
                       paths.client_authorities ? ", " : "", text_or(paths.client_authorities, ""));
    else if (ok && tls->files_hash)
        log_info("serving the new certificate in %s", paths.certificate);
    tls->files_hash = hash;
    buf_free(&certificate);
    buf_free(&key);
    buf_free(&authorities);
    return ok;
}

bool tls_use_files(struct tls *tls, struct tls_material paths, struct err *err)
{
    tls->paths = paths;
    return follow_files(tls, err);
}

SSL *tls_new_session(struct tls *tls)
{
    struct err err;
    if (tls->paths.certificate && !follow_files(tls, &err))
        log_warn("keeping the old certificate: %s", err.text);
    SSL *session = SSL_new(tls->context);
    CHECK(session);
    return session;
}

void tls_free(struct tls *tls)
{
    SSL_CTX_free(tls->context);
    *tls = (struct tls){0};
}

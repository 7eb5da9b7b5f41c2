#include "net/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/buf.h"
#include "base/number.h"

#define ORGANIZATION "allot self-signed"
#define SERIAL_BITS 127
#define CLOCK_SKEW_MS (5 * MINUTE_MS)

static char *take_text(BIO *bio)
{
    char *bytes;
    long length = BIO_get_mem_data(bio, &bytes);
    char *text = text_printf("%.*s", (int)length, length ? bytes : "");
    BIO_free(bio);
    return text;
}

static void add_name_part(X509_NAME *name, int nid, const char *text)
{
    CHECK(X509_NAME_add_entry_by_NID(name, nid, MBSTRING_ASC, (const uint8_t *)text, -1, -1, 0));
}

/* The serial is in the name too, so that a client looks at only one certificate of a bundle. */
static void set_identity(X509 *x509)
{
    BIGNUM *serial = BN_new();
    CHECK(BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));
    BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(x509));
    char *digits = BN_bn2hex(serial);
    X509_NAME *name = X509_get_subject_name(x509);
    add_name_part(name, NID_organizationName, ORGANIZATION);
    add_name_part(name, NID_commonName, digits);
    X509_set_issuer_name(x509, name);
    OPENSSL_free(digits);
    BN_free(serial);
}

static GENERAL_NAME *host_name(const char *host)
{
    GENERAL_NAME *name = GENERAL_NAME_new();
    ASN1_OCTET_STRING *address = a2i_IPADDRESS(host);
    if (address) {
        GENERAL_NAME_set0_value(name, GEN_IPADD, address);
        return name;
    }
    ASN1_IA5STRING *text = ASN1_IA5STRING_new();
    ASN1_STRING_set(text, host, -1);
    GENERAL_NAME_set0_value(name, GEN_DNS, text);
    return name;
}

static void set_hosts(X509 *x509, struct strings hosts)
{
    GENERAL_NAMES *names = GENERAL_NAMES_new();
    for (size_t i = 0; i < hosts.count; i++)
        sk_GENERAL_NAME_push(names, host_name(hosts.items[i]));
    CHECK(X509_add1_ext_i2d(x509, NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) == 1);
    GENERAL_NAMES_free(names);
}

struct certificate certificate_make(struct strings names, int64_t unix_ms, int64_t lifetime_ms)
{
    struct certificate certificate = {.expires_unix_ms = unix_ms + lifetime_ms};
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *x509 = X509_new();
    CHECK(key && x509);
    X509_set_version(x509, X509_VERSION_3);
    X509_set_pubkey(x509, key);
    ASN1_TIME_set(X509_getm_notBefore(x509), (unix_ms - CLOCK_SKEW_MS) / SECOND_MS);
    ASN1_TIME_set(X509_getm_notAfter(x509), certificate.expires_unix_ms / SECOND_MS);
    set_identity(x509);
    set_hosts(x509, names);
    CHECK(X509_sign(x509, key, EVP_sha256()));

    BIO *bio = BIO_new(BIO_s_mem());
    CHECK(PEM_write_bio_X509(bio, x509));
    certificate.pem = take_text(bio);
    bio = BIO_new(BIO_s_mem());
    CHECK(PEM_write_bio_PrivateKey(bio, key, NULL, NULL, 0, NULL, NULL));
    certificate.key_pem = take_text(bio);
    X509_free(x509);
    EVP_PKEY_free(key);
    return certificate;
}

void certificate_free(struct certificate *certificate)
{
    free(certificate->pem);
    free(certificate->key_pem);
    *certificate = (struct certificate){0};
}

static bool is_own(const X509 *x509)
{
    char organization[sizeof ORGANIZATION + 1] = "";
    X509_NAME_get_text_by_NID(X509_get_subject_name(x509), NID_organizationName, organization,
                              sizeof organization);
    return text_equal(organization, ORGANIZATION);
}

char *certificate_prune_bundle(const char *bundle, int64_t unix_ms, size_t own_max)
{
    STACK_OF(X509) *live = sk_X509_new_null();
    BIO *in = BIO_new_mem_buf(bundle, -1);
    size_t own = 0;
    for (X509 *x509; (x509 = PEM_read_bio_X509(in, NULL, NULL, ""));) {
        if (ASN1_TIME_cmp_time_t(X509_get0_notAfter(x509), unix_ms / SECOND_MS) < 0) {
            X509_free(x509);
            continue;
        }
        own += is_own(x509);
        sk_X509_push(live, x509);
    }
    BIO_free(in);
    ERR_clear_error(); /* Its end is reported as one. */

    BIO *out = BIO_new(BIO_s_mem());
    for (int i = 0; i < sk_X509_num(live); i++) {
        X509 *x509 = sk_X509_value(live, i);
        if (is_own(x509) && own > own_max)
            own--;
        else
            PEM_write_bio_X509(out, x509);
    }
    sk_X509_pop_free(live, X509_free);
    return take_text(out);
}

#include "net/key_maker.h"

#include <arpa/inet.h>
#include <limits.h>
#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <signal.h>
#include <string.h>

#include "base/buf.h"
#include "base/mem.h"

#define KEY_BITS 2048
#define KEY_TYPE "ssh-rsa"

/* RFC 4251 writes every string and number after its length. */
static void append_field(struct buf *blob, const void *bytes, size_t length)
{
    uint32_t prefix = htonl((uint32_t)length);
    buf_append(blob, (const char *)&prefix, sizeof prefix);
    buf_append(blob, bytes, length);
}

/* With room for a sign bit. */
static void append_number(struct buf *blob, const EVP_PKEY *key, const char *name)
{
    unsigned char bytes[KEY_BITS / CHAR_BIT + 1];
    BIGNUM *number = NULL;
    CHECK(EVP_PKEY_get_bn_param(key, name, &number));
    int length = BN_num_bits(number) / CHAR_BIT + 1;
    CHECK(BN_bn2binpad(number, bytes, length) == length);
    append_field(blob, bytes, (size_t)length);
    BN_free(number);
}

static char *public_line(const EVP_PKEY *key)
{
    struct buf blob = {0};
    append_field(&blob, KEY_TYPE, strlen(KEY_TYPE));
    append_number(&blob, key, OSSL_PKEY_PARAM_RSA_E);
    append_number(&blob, key, OSSL_PKEY_PARAM_RSA_N);
    unsigned char *encoded = mem_alloc(EVP_ENCODE_LENGTH(blob.length), 1);
    EVP_EncodeBlock(encoded, (const unsigned char *)blob.bytes, (int)blob.length);
    char *line = text_printf(KEY_TYPE " %s\n", encoded);
    free(encoded);
    buf_free(&blob);
    return line;
}

static char *private_pem(const EVP_PKEY *key)
{
    BIO *bio = BIO_new(BIO_s_mem());
    CHECK(bio && PEM_write_bio_PrivateKey_traditional(bio, key, NULL, NULL, 0, NULL, NULL));
    char *bytes;
    long length = BIO_get_mem_data(bio, &bytes);
    char *text = text_printf("%.*s", (int)length, bytes);
    BIO_free(bio);
    return text;
}

static void *make_key(void *unused)
{
    (void)unused;
    EVP_PKEY *pair = EVP_RSA_gen(KEY_BITS);
    CHECK(pair);
    struct ssh_key *key = mem_alloc(1, sizeof *key);
    *key = (struct ssh_key){private_pem(pair), public_line(pair)};
    EVP_PKEY_free(pair);
    return key;
}

/* Signals are the loop's, so the thread is born with all of them blocked. */
static bool start(pthread_t *thread)
{
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    bool started = pthread_create(thread, NULL, make_key, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return started;
}

struct ssh_key *key_maker_poll(struct key_maker *maker)
{
    void *key = NULL;
    maker->is_busy =
        maker->is_busy ? pthread_tryjoin_np(maker->thread, &key) != 0 : start(&maker->thread);
    return key;
}

void key_maker_free(struct key_maker *maker)
{
    void *key = NULL;
    if (maker->is_busy)
        pthread_join(maker->thread, &key);
    maker->is_busy = false;
    ssh_key_free(key);
}

void ssh_key_free(struct ssh_key *key)
{
    if (!key)
        return;
    OPENSSL_cleanse(key->private_pem, strlen(key->private_pem));
    free(key->private_pem);
    free(key->public_line);
    free(key);
}

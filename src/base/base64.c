#include "base/base64.h"

#include <limits.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/check.h"

const char *base64_encode(const char *text, struct arena *arena)
{
    size_t length = strlen(text);
    CHECK(length <= INT_MAX);
    unsigned char *encoded = arena_alloc(arena, EVP_ENCODE_LENGTH(length), 1);
    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)length);
    return (const char *)encoded;
}

const char *base64_decode(const char *encoded, struct arena *arena)
{
    size_t length = strlen(encoded);
    CHECK(length <= INT_MAX);
    unsigned char *text = arena_alloc(arena, EVP_DECODE_LENGTH(length), 1);
    int first, rest;
    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    CHECK(context);
    EVP_DecodeInit(context);
    int result =
        EVP_DecodeUpdate(context, text, &first, (const unsigned char *)encoded, (int)length);
    if (result >= 0)
        result = EVP_DecodeFinal(context, text + first, &rest);
    EVP_ENCODE_CTX_free(context);
    return result >= 0 ? (const char *)text : NULL;
}

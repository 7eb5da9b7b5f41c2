/* Base64 of text, by OpenSSL. Results live in the arena. */
#pragma once

#include "base/arena.h"

const char *base64_encode(const char *text, struct arena *arena);

/* Skips line breaks. Returns NULL if `encoded` is not base64. */
const char *base64_decode(const char *encoded, struct arena *arena);

#include "model/peers.h"

#define WORD_BITS 64

static uint64_t pair_bit(const char *key, const char *value)
{
    return UINT64_C(1) << text_hash(text_hash(0, key), value) % WORD_BITS;
}

uint64_t labels_bits(struct labels labels)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < labels.count; i++)
        bits |= pair_bit(labels.items[i].key, labels.items[i].value);
    return bits;
}

uint64_t selector_bits(struct selector selector)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < selector.count; i++) {
        const struct requirement *requirement = &selector.items[i];
        if (requirement->match == MATCH_IN && requirement->values.count == 1)
            bits |= pair_bit(requirement->key, requirement->values.items[0]);
    }
    return bits;
}

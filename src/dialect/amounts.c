#include "dialect/amounts.h"

static wide read_milli(struct decoder *decoder, const struct value *value)
{
    int64_t milli = read_quantity(decoder, value, IN_MILLI).amount;
    return milli < INT64_MAX ? milli : (wide)read_quantity(decoder, value, IN_UNITS).amount * MILLI;
}

struct amounts read_all_amounts(struct decoder *decoder, const struct value *map)
{
    struct amounts amounts = {0};
    amounts.items = arena_alloc(&decoder->arena, value_count(map), sizeof *amounts.items);
    VALUE_FOR_EACH (member, map) {
        decoder_note(decoder, member->key);
        amounts.items[amounts.count++] = (struct amount){arena_strdup(&decoder->arena, member->key),
                                                         read_milli(decoder, member)};
    }
    decoder_note(decoder, NULL);
    return amounts;
}

struct amounts read_amounts(struct decoder *decoder, const struct value *parent, const char *key)
{
    const struct value *map = read_object(decoder, parent, key);
    return read_all_amounts(decoder, decoder_cap(decoder, map, RESOURCE_NAMES_MAX));
}

json_t *json_amounts(struct amounts amounts)
{
    json_t *map = json_object();
    for (size_t i = 0; i < amounts.count; i++) {
        struct amount amount = amounts.items[i];
        struct buf text = {0};
        amount_format(&text, amount.resource, amount.milli);
        if (amount.milli)
            json_object_set_new(map, amount.resource, json_string(buf_text(&text)));
        buf_free(&text);
    }
    return map;
}

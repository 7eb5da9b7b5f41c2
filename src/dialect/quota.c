#include "dialect/quota.h"

#define LIMITS_PREFIX "limits."

/* Returns UNLIMITED if the quota does not name the resource. */
static int64_t read_limit(struct decoder *decoder, const struct value *hard, const char *resource,
                          int64_t factor)
{
    if (!resource)
        return UNLIMITED;
    char *key = text_printf(LIMITS_PREFIX "%s", resource);
    const struct value *value = value_get(hard, key);
    free(key);
    struct quantity limit = read_quantity(decoder, value, IN_UNITS);
    int64_t units = limit.amount - (limit.rounded && limit.amount);
    return value && units < UNLIMITED / factor ? units * factor : UNLIMITED;
}

struct object *quota_decode(struct decoder *decoder, const struct value *root)
{
    const struct value *hard = read_object(decoder, read_object(decoder, root, "spec"), "hard");
    struct quota *quota =
        decoder_begin(decoder, KIND_QUOTA, sizeof *quota, read_object(decoder, root, "metadata"));
    VEC(struct quota_limits) all = {0};
    for (size_t i = 0; i < decoder->dialect->vendors.count; i++) {
        const struct vendor *vendor = decoder->dialect->vendors.items[i];
        struct quota_limits limits = {.family = &vendor->family};
        limits.memory_mib = read_limit(decoder, hard, vendor->memory, vendor->memory_factor);
        limits.cores = read_limit(decoder, hard, vendor->cores, 1);
        if (!vendor->unsupported && !vendor->cards_of &&
            (limits.memory_mib != UNLIMITED || limits.cores != UNLIMITED))
            VEC_PUSH(&all, limits);
    }
    quota->limits = ARENA_COPY(&decoder->arena, &all);
    quota->limit_count = all.count;
    VEC_FREE(&all);
    return decoder_finish(decoder, &quota->object);
}

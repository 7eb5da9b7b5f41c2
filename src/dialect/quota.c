#include "dialect/quota.h"

#include "dialect/decoder.h"
#include "dialect/vendor.h"

static int64_t read_limit(struct decoder *decoder, const struct value *hard, const char *key)
{
    const struct value *value = value_get(hard, key);
    struct quantity limit = read_quantity(decoder, value, IN_UNITS);
    return value ? limit.amount - (limit.rounded && limit.amount) : UNLIMITED;
}

struct object *quota_decode(const struct value *root)
{
    struct decoder decoder = {.root = root};
    const struct value *hard = read_object(&decoder, read_object(&decoder, root, "spec"), "hard");
    struct quota *quota =
        decoder_begin(&decoder, KIND_QUOTA, sizeof *quota, read_object(&decoder, root, "metadata"));
    quota->memory_mib = read_limit(&decoder, hard, nvidia.memory_quota);
    quota->cores = read_limit(&decoder, hard, nvidia.cores_quota);
    return decoder_finish(&decoder, &quota->object);
}

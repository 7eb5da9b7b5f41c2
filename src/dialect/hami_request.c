#include "dialect/hami_request.h"

#include "base/number.h"

/* No card has 4 TiB. A larger figure is bytes, such as 16Gi, in a field that counts MiB. */
#define MEMORY_MIB_MAX (INT64_C(4) << 20)

static const struct value *find(const struct container *container, const char *resource)
{
    const struct value *limit = value_get(container->limits, resource);
    return limit ? limit : value_get(container->requests, resource);
}

static int64_t read_whole(struct decoder *decoder, const struct value *value, struct shape *shape)
{
    struct quantity quantity = read_quantity(decoder, value, IN_UNITS);
    if (quantity.rounded)
        shape_refuse(shape, WAIT_INVALID,
                     decoder_complaint(decoder, value, "is not a whole number"));
    return quantity.amount;
}

static int64_t read_memory(struct decoder *decoder, const struct value *value, struct shape *shape)
{
    int64_t memory_mib = read_whole(decoder, value, shape);
    if (memory_mib > MEMORY_MIB_MAX)
        shape_refuse(shape, WAIT_INVALID,
                     decoder_complaint(decoder, value,
                                       "is too large: the unit is MiB, so write %jd with no suffix",
                                       (intmax_t)((memory_mib - 1) / MIB + 1)));
    return min64(memory_mib, MEMORY_MIB_MAX);
}

static int64_t read_percent(struct decoder *decoder, const struct value *value, struct shape *shape)
{
    int64_t percent = read_whole(decoder, value, shape);
    if (percent > WHOLE_PERCENT)
        shape_refuse(shape, WAIT_INVALID, decoder_complaint(decoder, value, "is more than 100"));
    return min64(percent, WHOLE_PERCENT);
}

/* With the defaults of HAMi's webhook, so that a pod means the same whether or not one ran. */
static struct card_request read_request(struct decoder *decoder, const struct vendor *vendor,
                                        const struct container *container, struct shape *shape)
{
    const struct value *count = find(container, vendor->count);
    const struct value *cores = find(container, vendor->cores);
    struct card_request request = {container->name, .role = container->role,
                                   .listed_as_init = container->listed_as_init};
    request.count = min64(read_whole(decoder, count, shape), CARD_AMOUNT_MAX);
    request.memory_mib = read_memory(decoder, find(container, vendor->memory), shape);
    request.memory_percent = read_percent(decoder, find(container, vendor->memory_percent), shape);
    request.cores = min64(read_whole(decoder, cores, shape), WHOLE_PERCENT);

    if (!count && (request.memory_mib || request.memory_percent || request.cores)) {
        request.count = 1;
        shape->warning = decoder_complaint(
            decoder, value_get(container->value, "resources"),
            "lacks %s; one card is booked, but without it the kubelet hands over none",
            vendor->count);
    }
    /* Zero means unset, never unlimited. */
    if (request.memory_mib)
        request.memory_percent = 0;
    else if (!request.memory_percent)
        request.memory_percent = WHOLE_PERCENT;
    if (!cores && request.memory_percent == WHOLE_PERCENT)
        request.cores = WHOLE_PERCENT;
    return request;
}

void hami_read_requests(struct decoder *decoder, const struct vendor *vendor,
                        struct containers containers, struct shape *shape)
{
    struct card_request requests[POD_CARD_REQUESTS_MAX];
    struct peak peak = {0};
    size_t count = 0;
    int64_t grants = 0;
    for (size_t i = 0; i < containers.count; i++) {
        struct card_request request = read_request(decoder, vendor, &containers.items[i], shape);
        request.position = i;
        if (!request.count)
            continue;
        grants += request.count;
        if (count == POD_CARD_REQUESTS_MAX || grants > POD_GRANTS_MAX)
            shape_refuse(shape, WAIT_INVALID,
                         decoder_complaint(decoder, containers.items[i].value,
                                           "takes the pod past %d containers with %s, or %d of it",
                                           POD_CARD_REQUESTS_MAX, vendor->count, POD_GRANTS_MAX));
        if (count == POD_CARD_REQUESTS_MAX)
            break;
        requests[count++] = request;
        peak_add(&peak, request.role, (struct share){.slots = request.count});
    }
    shape->card_count = peak.most.slots;
    shape->cards.items = arena_copy(&decoder->arena, requests, count, sizeof *requests);
    shape->cards.count = count;
}

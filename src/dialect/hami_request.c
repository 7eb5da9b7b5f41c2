#include "dialect/hami_request.h"

#include "base/number.h"

/* No card has 4 TiB. A larger figure is bytes, such as 16Gi, in a field that counts MiB. */
#define MEMORY_MIB_MAX (INT64_C(4) << 20)

struct reading {
    struct decoder *decoder;
    const struct vendor *vendor;
    struct shape *shape;
    bool rounds; /* To the vendor's templates. */
};

/* A container's fields; each may be NULL. */
struct asked {
    const struct value *count, *memory, *percent, *cores;
};

#define REFUSE(reading, value, ...)                                                                \
    shape_refuse((reading)->shape, WAIT_INVALID,                                                   \
                 decoder_complaint((reading)->decoder, value, __VA_ARGS__))

static int64_t read_whole(struct reading *reading, const struct value *value)
{
    struct quantity quantity = {0};
    const char *text = peek_text(reading->decoder, value);
    if (value && (!text || !quantity_parse(text, IN_UNITS, &quantity) || quantity.rounded))
        REFUSE(reading, value, "is not a whole number");
    if (value && quantity.amount < 0)
        REFUSE(reading, value, "is negative");
    return max64(0, quantity.amount);
}

static int64_t read_memory(struct reading *reading, const struct value *value)
{
    int64_t factor = reading->vendor->memory_factor;
    int64_t units = read_whole(reading, value);
    if (units <= MEMORY_MIB_MAX / factor)
        return units * factor;
    intmax_t meant = (units - 1) / (MIB * factor) + 1;
    if (factor == 1)
        REFUSE(reading, value, "is too large: the unit is MiB, so write %jd with no suffix", meant);
    else
        REFUSE(reading, value, "is too large: the unit is %jd MiB", (intmax_t)factor);
    return MEMORY_MIB_MAX;
}

static int64_t read_percent(struct reading *reading, const struct value *value)
{
    int64_t percent = read_whole(reading, value);
    if (percent > WHOLE_PERCENT)
        REFUSE(reading, value, "is more than 100");
    return min64(percent, WHOLE_PERCENT);
}

static void default_count(struct reading *reading, const struct container *container,
                          struct card_request *request)
{
    /* To Volcano only an amount of memory implies a card, and so only that leaves a record. */
    bool implies_card = request->memory_mib || reading->vendor->protocol != PROTOCOL_VOLCANO_VGPU;
    request->count = implies_card ? reading->vendor->default_count : 0;
    reading->shape->warning = decoder_complaint(
        reading->decoder, value_get(container->value, "resources"), "lacks %s; %s",
        reading->vendor->family.resource,
        request->count ? "a card is booked, but without it the kubelet hands over none"
                       : "it gets no card");
}

/* Zero memory means unset, never unlimited. */
static void default_size(const struct vendor *vendor, struct asked asked,
                         struct card_request *request)
{
    /* A card that counts compute units has no way to reserve none. */
    if (vendor->family.cores_in_units && !request->cores)
        asked.cores = NULL;
    bool wants_all_memory =
        request->memory_percent ? request->memory_percent == WHOLE_PERCENT : !request->memory_mib;
    request->plain = wants_all_memory && !request->memory_mib &&
                     (!asked.cores || request->cores == WHOLE_PERCENT);
    if (!request->memory_mib && !request->memory_percent)
        request->memory_mib = vendor->default_memory_mib;
    if (request->memory_mib)
        request->memory_percent = 0;
    else if (!request->memory_percent && (vendor->memory || vendor->card_memory_mib))
        request->memory_percent = WHOLE_PERCENT;

    if (!asked.cores)
        request->cores =
            wants_all_memory && vendor->whole_is_exclusive ? WHOLE_PERCENT : vendor->default_cores;
    if (vendor->several_are_whole && request->count > 1)
        request->cores = WHOLE_PERCENT;
}

/* What is larger than every template is a whole card. */
static void round_to_template(struct reading *reading, struct asked asked,
                              struct card_request *request)
{
    const struct vendor *vendor = reading->vendor;
    const struct template *template =
        request->memory_mib ? vendor_template(vendor, request->memory_mib) : NULL;
    if (asked.memory && vendor->most_mib && request->memory_mib > vendor->most_mib)
        REFUSE(reading, asked.memory, "is more than the %jd MiB of a card",
               (intmax_t)vendor->most_mib);
    if (vendor->soft_mode && asked.cores && request->cores)
        REFUSE(reading, asked.cores, "needs the annotation %s: " SOFT_MODE, vendor->soft_mode);
    if (vendor->soft_mode && asked.memory && template && request->count > 1)
        REFUSE(reading, asked.memory, "is a part of a card, so %s must be 1",
               vendor->family.resource);

    request->memory_mib = template ? template->memory_mib : 0;
    request->memory_percent = template ? 0 : WHOLE_PERCENT;
    request->plain = !template;
    if (vendor->cores_follow_memory)
        request->cores =
            template ? min64(WHOLE_PERCENT, request->memory_mib * WHOLE_PERCENT / vendor->whole_mib)
                     : WHOLE_PERCENT;
}

/* With the defaults of HAMi's webhook, so that a pod means the same whether or not one ran. */
static struct card_request read_request(struct reading *reading, const struct container *container)
{
    const struct vendor *vendor = reading->vendor;
    const struct asked asked = {
        container_resource(container, vendor->family.resource),
        container_resource(container, vendor->memory),
        container_resource(container, vendor->memory_percent),
        container_resource(container, vendor->cores),
    };
    struct card_request request = {container->name, .role = container->role,
                                   .listed_as_init = container->listed_as_init};
    request.count = min64(read_whole(reading, asked.count), CARD_AMOUNT_MAX);
    request.memory_mib = read_memory(reading, asked.memory);
    request.memory_percent = read_percent(reading, asked.percent);
    request.cores = min64(read_whole(reading, asked.cores), WHOLE_PERCENT);
    if (!asked.count && (request.memory_mib || request.memory_percent || request.cores))
        default_count(reading, container, &request);
    if (!request.count)
        return request;

    if (request.memory_percent && vendor->protocol == PROTOCOL_VOLCANO_VGPU)
        request.memory_mib = 0; /* Of the two, Volcano takes the percentage and HAMi the amount. */
    default_size(vendor, asked, &request);
    if (reading->rounds)
        round_to_template(reading, asked, &request);
    if (vendor->family.paired && asked.count && request.count > 1 && request.count % 2)
        REFUSE(reading, asked.count, "is odd, and these cards come in pairs");
    return request;
}

bool hami_wants_soft_mode(struct decoder *decoder, const struct vendor *vendor,
                          const struct value *annotations)
{
    return text_equal(peek_text(decoder, value_get(annotations, vendor->soft_mode)), SOFT_MODE);
}

struct card_requests hami_read_requests(struct decoder *decoder, const struct vendor *vendor,
                                        struct containers containers,
                                        const struct value *annotations, struct shape *shape)
{
    bool soft = hami_wants_soft_mode(decoder, vendor, annotations);
    struct reading reading = {decoder, vendor, shape, .rounds = vendor->whole_mib && !soft};
    struct card_request requests[POD_CARD_REQUESTS_MAX];
    size_t count = 0;
    int64_t grants = 0;
    for (size_t i = 0; i < containers.count; i++) {
        struct card_request request = read_request(&reading, &containers.items[i]);
        request.position = i;
        if (!request.count)
            continue;
        grants += request.count;
        if (count == POD_CARD_REQUESTS_MAX || grants > POD_GRANTS_MAX)
            REFUSE(&reading, containers.items[i].value,
                   "takes the pod past %d containers with %s, or %d of it", POD_CARD_REQUESTS_MAX,
                   vendor->family.resource, POD_GRANTS_MAX);
        if (count == POD_CARD_REQUESTS_MAX)
            break;
        requests[count++] = request;
    }
    return (struct card_requests){arena_copy(&decoder->arena, requests, count, sizeof *requests),
                                  count};
}

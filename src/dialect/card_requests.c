#include "dialect/card_requests.h"

#include "dialect/gpushare.h"
#include "dialect/hami_request.h"
#include "dialect/hami_wishes.h"
#include "dialect/volcano_cards.h"

/* A vendor, and the first of its resources that the pod names. */
struct mention {
    const struct vendor *vendor;
    const struct value *resource;
};

typedef VEC(struct mention) mention_vec;

static void add_mentions(const struct dialect *dialect, const struct value *resources,
                         mention_vec *mentions)
{
    VALUE_FOR_EACH (resource, resources) {
        const struct vendor *vendor = dialect_vendor_for(dialect, resource->key);
        bool is_new = vendor && !text_equal(resource->text, "0");
        for (size_t i = 0; is_new && i < mentions->count; i++)
            is_new = mentions->items[i].vendor != vendor;
        if (is_new)
            VEC_PUSH(mentions, (struct mention){vendor, resource});
    }
}

static void take_requests(struct decoder *decoder, struct mention mention,
                          struct card_requests requests, struct shape *shape)
{
    if (shape->family) {
        shape->mixes_families = true;
        shape_refuse(shape, WAIT_UNSUPPORTED,
                     decoder_complaint(decoder, mention.resource,
                                       "cannot be had by a pod that also asks for %s",
                                       shape->asked_as->resource));
        return;
    }
    struct peak peak = {0};
    for (size_t i = 0; i < requests.count; i++)
        peak_add(&peak, requests.items[i].role, (struct share){.slots = requests.items[i].count});
    shape->family = mention.vendor->cards;
    shape->asked_as = &mention.vendor->family;
    shape->cards = requests;
    shape->card_count = peak.most.slots;
}

static struct card_requests read_by_protocol(struct decoder *decoder, const struct vendor *vendor,
                                             struct containers containers,
                                             const struct value *annotations, struct shape *shape)
{
    switch (vendor->protocol) {
    case PROTOCOL_GPUSHARE:
        return gpushare_read_requests(decoder, vendor, containers);
    case PROTOCOL_VOLCANO_VGPU:
        return vgpu_read_requests(decoder, vendor, containers, annotations, shape);
    case PROTOCOL_VOLCANO_INDEX:
        return gpu_index_read_requests(decoder, vendor, containers, shape);
    case PROTOCOL_HAMI:
        break;
    }
    return hami_read_requests(decoder, vendor, containers, annotations, shape);
}

static void read_mentioned(struct decoder *decoder, struct mention mention,
                           struct containers containers, const struct value *annotations,
                           struct shape *shape)
{
    const struct vendor *vendor = mention.vendor;
    decoder_note(decoder, vendor->family.name);
    if (vendor->unsupported) {
        shape_refuse(shape, WAIT_UNSUPPORTED,
                     decoder_complaint(decoder, mention.resource,
                                       "is of %s cards, which allot cannot hand out",
                                       vendor->family.name));
        return;
    }
    struct card_requests requests =
        read_by_protocol(decoder, vendor, containers, annotations, shape);
    if (requests.count)
        take_requests(decoder, mention, requests, shape);
}

void read_card_requests(struct decoder *decoder, struct containers containers,
                        const struct value *annotations, struct shape *shape)
{
    mention_vec mentions = {0};
    for (size_t i = 0; i < containers.count; i++) {
        add_mentions(decoder->dialect, containers.items[i].limits, &mentions);
        add_mentions(decoder->dialect, containers.items[i].requests, &mentions);
    }
    for (size_t i = 0; i < mentions.count; i++)
        read_mentioned(decoder, mentions.items[i], containers, annotations, shape);
    decoder_note(decoder, NULL);
    VEC_FREE(&mentions);
    hami_read_wishes(decoder, annotations, shape);
}

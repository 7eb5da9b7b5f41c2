#include "dialect/receipts.h"

#include "dialect/gpushare.h"
#include "dialect/records.h"
#include "dialect/volcano_cards.h"

json_t *receipt_annotations(const struct pod *pod, bool is_served)
{
    if (!pod->holding.grants.count)
        return NULL;
    const struct vendor *vendor = vendor_of(pod->shape->asked_as);
    if (vendor->protocol == PROTOCOL_GPUSHARE)
        return is_served ? json_pack("{s:s}", GPUSHARE_SERVED_ANNOTATION, "true") : NULL;
    return json_pack("{s:s, s:s}",
                     vendor->protocol == PROTOCOL_HAMI ? PHASE_ANNOTATION : VGPU_PHASE_ANNOTATION,
                     is_served ? PHASE_SUCCESS : PHASE_FAILED, vendor->record_for_plugin, "");
}

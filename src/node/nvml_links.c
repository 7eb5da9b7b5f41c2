#include "node/nvml_links.h"

#include <stdlib.h>

#include "base/mem.h"
#include "base/number.h"
#include "node/nvml_reports.h"

#define NVLINK_SCORE 100
#define SAME_BOARD_SCORE                                                                           \
    60 /* NVML's levels count up from here in the steps that scores go down.                       \
        */

struct nvlinks {
    int64_t to_card[NODE_CARDS_MAX], to_switches;
};

static void follow_link(struct nvml_device *device, unsigned link,
                        const struct identity *const *cards, size_t count, struct nvlinks *links)
{
    unsigned type;
    struct nvml_pci far_end;
    if (NVML(nvmlDeviceGetNvLinkRemoteDeviceType, device, link, &type) == NVML_SUCCESS &&
        type == NVML_NVLINK_DEVICE_TYPE_SWITCH) {
        links->to_switches++;
    } else if (NVML(nvmlDeviceGetNvLinkRemotePciInfo_v2, device, link, &far_end) == NVML_SUCCESS) {
        for (size_t i = 0; i < count; i++)
            links->to_card[i] += text_equal(cards[i]->pci.bus_id, far_end.bus_id);
    }
}

static struct nvlinks count_nvlinks(struct nvml_device *device, const struct identity *const *cards,
                                    size_t count)
{
    struct nvlinks links = {0};
    for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; link++) {
        unsigned active;
        if (NVML(nvmlDeviceGetNvLinkState, device, link, &active) == NVML_SUCCESS && active)
            follow_link(device, link, cards, count, &links);
    }
    return links;
}

static int64_t pcie_score(const struct identity *a, const struct identity *b)
{
    unsigned level;
    nvml_result result = NVML(nvmlDeviceGetTopologyCommonAncestor, a->device, b->device, &level);
    if (result != NVML_SUCCESS)
        return nvml_is_unavailable(result) ? 0 : NOT_REPORTED;
    return level <= NVML_TOPOLOGY_SYSTEM ? SAME_BOARD_SCORE - level : 0;
}

void nvml_report_links(const struct identity *const *cards, size_t count)
{
    struct nvlinks *links = mem_alloc(count, sizeof *links);
    for (size_t i = 0; i < count; i++)
        links[i] = count_nvlinks(cards[i]->device, cards, count);
    for (size_t i = 0; i < count; i++) {
        json_t *scores = json_object();
        for (size_t j = 0; j < count; j++) {
            int64_t pcie = i == j ? NOT_REPORTED : pcie_score(cards[i], cards[j]);
            int64_t nvlinks = min64(links[i].to_card[j], links[j].to_card[i]) +
                              min64(links[i].to_switches, links[j].to_switches);
            if (pcie != NOT_REPORTED)
                with_number(scores, cards[j]->uuid, pcie + nvlinks * NVLINK_SCORE);
        }
        report_send(REPORT_LINKS, json_pack("{s:o, s:o}", "uuid", json_printable(cards[i]->uuid),
                                            "scores", scores));
    }
    free(links);
}

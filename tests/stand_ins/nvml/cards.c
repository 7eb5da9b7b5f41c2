/* Which cards there are, and how they are linked. */
#include <stdio.h>
#include <string.h>

#include "call.h"

#define SWITCH_BUS_ID "00000000:FF:00.0"

/* Returns how many there are. */
static unsigned listed_slots(int slots[SLOTS_MAX])
{
    unsigned count = 0;
    struct facts facts;
    for (int slot = 0; slot < SLOTS_MAX && facts_read(slot, &facts); slot++) {
        if (fact_number(&facts, "removed") <= 0)
            slots[count++] = slot;
    }
    return count;
}

/* As with a real driver, an instance's UUID follows from its card and its ids. */
struct word uuid_of(struct target target, const struct facts *facts)
{
    struct word card = fact_word(facts, "uuid");
    if (target.gpu_instance == WHOLE)
        return card;
    struct word uuid;
    const char *rest = strrchr(card.text, '-');
    snprintf(uuid.text, sizeof uuid.text, "MIG-%08x-%04x-4000-8000%.13s", target.gpu_instance,
             target.compute_instance, rest ? rest : "");
    return uuid;
}

nvml_result nvmlSystemGetDriverVersion(char *text, unsigned size)
{
    struct facts facts;
    TRY(enter_driver(__func__, &facts));
    return give_text(fact_word(&facts, "version"), text, size);
}

nvml_result nvmlSystemGetCudaDriverVersion(int *version)
{
    struct facts facts;
    TRY(enter_driver(__func__, &facts));
    *version = (int)fact_number(&facts, "cuda");
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetCount_v2(unsigned *count)
{
    struct facts facts;
    int slots[SLOTS_MAX];
    TRY(enter_driver(__func__, &facts));
    *count = listed_slots(slots);
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nvml_device **device)
{
    struct facts facts;
    int slots[SLOTS_MAX];
    TRY(enter_driver(__func__, &facts));
    if (index >= listed_slots(slots))
        return NVML_ERROR_INVALID_ARGUMENT;
    TRY(enter_card(__func__, card_handle(slots[index]), &facts));
    *device = card_handle(slots[index]);
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetHandleByUUID(const char *uuid, struct nvml_device **device)
{
    struct facts facts;
    int slots[SLOTS_MAX];
    TRY(enter_driver(__func__, &facts));
    for (unsigned i = 0, count = listed_slots(slots); i < count; i++) {
        if (!facts_read(slots[i], &facts) || strcmp(fact_word(&facts, "uuid").text, uuid) != 0)
            continue;
        TRY(enter_card(__func__, card_handle(slots[i]), &facts));
        *device = card_handle(slots[i]);
        return NVML_SUCCESS;
    }
    return NVML_ERROR_NOT_FOUND;
}

nvml_result nvmlDeviceGetIndex(struct nvml_device *device, unsigned *index)
{
    struct facts facts;
    int slots[SLOTS_MAX];
    TRY(enter_card(__func__, device, &facts));
    unsigned count = listed_slots(slots);
    for (*index = 0; *index < count; ++*index) {
        if (slots[*index] == target_of(device).slot)
            return NVML_SUCCESS;
    }
    return NVML_ERROR_GPU_IS_LOST;
}

nvml_result nvmlDeviceGetUUID(struct nvml_device *device, char *text, unsigned size)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    return give_text(uuid_of(target_of(device), &facts), text, size);
}

nvml_result nvmlDeviceGetName(struct nvml_device *device, char *text, unsigned size)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    return give_text(fact_word(&facts, "name"), text, size);
}

nvml_result nvmlDeviceGetMinorNumber(struct nvml_device *device, unsigned *minor)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    return give_number(&facts, "minor", minor);
}

static nvml_result give_pci(struct word bus_id, struct nvml_pci *pci)
{
    *pci = (struct nvml_pci){0};
    return give_text(bus_id, pci->bus_id, sizeof pci->bus_id);
}

nvml_result nvmlDeviceGetPciInfo_v3(struct nvml_device *device, struct nvml_pci *pci)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    return give_pci(fact_word(&facts, "bus_id"), pci);
}

nvml_result nvmlDeviceGetCudaComputeCapability(struct nvml_device *device, int *major, int *minor)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    *major = (int)fact_number(&facts, "compute_major");
    *minor = (int)fact_number(&facts, "compute_minor");
    return NVML_SUCCESS;
}

/* Every byte of the cluster's UUID is the same. */
nvml_result nvmlDeviceGetGpuFabricInfo(struct nvml_device *device, struct nvml_fabric *fabric)
{
    struct facts facts;
    TRY(enter_card(__func__, device, &facts));
    *fabric = (struct nvml_fabric){.state = NVML_GPU_FABRIC_STATE_COMPLETED};
    memset(fabric->cluster_uuid, (int)fact_number(&facts, "cluster_byte"),
           sizeof fabric->cluster_uuid);
    return give_number(&facts, "clique", &fabric->clique);
}

nvml_result nvmlDeviceGetTopologyCommonAncestor(struct nvml_device *device,
                                                struct nvml_device *other, unsigned *level)
{
    struct facts ours, theirs;
    TRY(enter_card(__func__, device, &ours));
    TRY(enter_card(__func__, other, &theirs));
    long long pcie_switch = fact_number(&ours, "pcie_switch");
    if (fact_number(&ours, "numa") != fact_number(&theirs, "numa"))
        *level = NVML_TOPOLOGY_SYSTEM;
    else if (pcie_switch != ABSENT && pcie_switch == fact_number(&theirs, "pcie_switch"))
        *level = NVML_TOPOLOGY_SINGLE;
    else
        *level = NVML_TOPOLOGY_NODE;
    return NVML_SUCCESS;
}

static nvml_result far_end(const char *function, struct nvml_device *device, unsigned link,
                           struct word *bus_id)
{
    struct facts facts;
    TRY(enter_card(function, device, &facts));
    *bus_id = fact_word(&facts, numbered("link", link).text);
    return bus_id->text[0] ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvml_result nvmlDeviceGetNvLinkState(struct nvml_device *device, unsigned link, unsigned *active)
{
    struct word bus_id;
    TRY(far_end(__func__, device, link, &bus_id));
    *active = true;
    return NVML_SUCCESS;
}

nvml_result nvmlDeviceGetNvLinkRemotePciInfo_v2(struct nvml_device *device, unsigned link,
                                                struct nvml_pci *pci)
{
    struct word bus_id;
    TRY(far_end(__func__, device, link, &bus_id));
    return give_pci(bus_id, pci);
}

nvml_result nvmlDeviceGetNvLinkRemoteDeviceType(struct nvml_device *device, unsigned link,
                                                unsigned *type)
{
    struct word bus_id;
    TRY(far_end(__func__, device, link, &bus_id));
    *type = strcmp(bus_id.text, SWITCH_BUS_ID) == 0 ? NVML_NVLINK_DEVICE_TYPE_SWITCH
                                                    : NVML_NVLINK_DEVICE_TYPE_GPU;
    return NVML_SUCCESS;
}

/* Reading a card's MIG profiles and instances. */
#pragma once

#include "base/json.h"
#include "node/nvml.h"

/* NVML fills arrays without being told their size. A card has at most 8 slices. */
#define MIG_PARTS_MAX 32

struct gpu_profile {
    struct nvml_gpu_profile info;
    unsigned number;
    char name[sizeof "4294967295g.9223372036854775807gb+me.all"];
};

struct compute_instance {
    struct nvml_compute_instance *handle;
    unsigned id, slices;
    char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
};

struct gpu_instance {
    struct nvml_gpu_instance *handle;
    struct nvml_gpu_instance_info info;
    const struct gpu_profile *profile;
    struct compute_instance parts[MIG_PARTS_MAX];
    size_t part_count;
};

struct mig_layout {
    struct gpu_profile profiles[NVML_GPU_INSTANCE_PROFILE_COUNT]; /* Smallest first. */
    size_t profile_count;
    struct gpu_instance *instances; /* Owned. By placement. */
    size_t instance_count;
};

/* For a card in MIG mode. Free the layout either way. */
nvml_result mig_layout_read(struct nvml_device *device, int64_t card_mib,
                            struct mig_layout *layout);
void mig_layout_free(struct mig_layout *layout);

/* Adds the mode to a card's description, and the profiles and instances if it can read them all. */
nvml_result nvml_describe_mig(struct nvml_device *device, int64_t card_mib, json_t *card);

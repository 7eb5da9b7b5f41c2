/* What the driver says of this machine's cards. */
#pragma once

#include "model/card.h"

#define NOT_REPORTED (-1)

/* In NVML's units, unless the name says otherwise. */
enum reading {
    READING_TEMPERATURE,
    READING_MEMORY_TEMPERATURE,
    READING_POWER_MILLIWATTS,
    READING_ENERGY_MILLIJOULES,
    READING_SM_CLOCK,
    READING_MEMORY_CLOCK,
    READING_UTILIZATION,
    READING_MEMORY_UTILIZATION,
    READING_ENCODER_UTILIZATION,
    READING_DECODER_UTILIZATION,
    READING_USED_BYTES,
    READING_FREE_BYTES,
    READING_RESERVED_BYTES,
    READING_PCIE_REPLAYS,
    READING_CORRECTED_ROWS,
    READING_UNCORRECTED_ROWS,
    READING_ROW_REMAP_FAILED,
    READING_LAST_XID, /* 0 if there was none. Ignored ones count too. */
    READING_COUNT,
};

enum ailment {
    AILMENT_NONE,
    AILMENT_XID,
    AILMENT_ECC,
    AILMENT_LOST, /* It has fallen off the bus, or the driver no longer lists it. */
    AILMENT_HUNG, /* A call about it did not return. */
    AILMENT_COUNT,
};

enum engine_kind {
    ENGINE_COPY,
    ENGINE_DECODER,
    ENGINE_ENCODER,
    ENGINE_JPEG,
    ENGINE_OFA,
    ENGINE_KIND_COUNT,
};

/* A run of a card's memory slices. */
struct placement {
    int64_t start, size;
};

struct mig_profile {
    const char *name; /* Such as "1g.10gb". */
    int64_t memory_mib, slices, multiprocessors, most_instances;
    int64_t engines[ENGINE_KIND_COUNT];
    struct placement *placements;
    size_t placement_count;
};

/* A compute instance. Those that allot makes fill their GPU instance. */
struct mig_instance {
    const char *uuid; /* NULL for a GPU instance that is empty, as a crash can leave one. */
    const char *name; /* The profile's; or as "1c.3g.40gb", for a part of a GPU instance. */
    const struct mig_profile *profile;
    struct placement placement;
    int64_t gpu_instance, compute_instance, compute_slices;
    bool ailing; /* An XID named this instance alone. */
};

struct gpu {
    const char *uuid, *name, *bus_id;
    const char *clique;         /* Of its NVLink fabric, as "<cluster UUID>.<id>"; or NULL. */
    int64_t index, minor, numa; /* The last may be NOT_REPORTED, and so may the next. */
    int64_t memory_mib;
    int64_t compute_major, compute_minor;
    bool drives_displays; /* By its PCI class. */

    bool mig_capable, mig_enabled;
    struct mig_profile *profiles; /* Smallest first. */
    size_t profile_count;
    struct mig_instance *instances; /* By placement. */
    size_t instance_count;

    /* To each of the machine's cards, in their order, on the scale of HAMi's pair scores. */
    int64_t link_scores[NODE_CARDS_MAX];

    enum ailment ailment;
    const char *symptom;             /* In words, if it has an ailment. */
    int64_t readings[READING_COUNT]; /* Each may be NOT_REPORTED. */
};

struct machine {
    const char *driver_version;
    int64_t cuda_major, cuda_minor;
    const char *product; /* From the firmware, or NULL. */
    struct gpu *gpus;    /* By index. One that is lost stays listed. */
    size_t gpu_count;
};

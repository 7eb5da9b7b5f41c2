/*
 * The part of NVML's binary interface that allot uses, so that building needs nothing of NVIDIA's.
 * Nothing links to these functions: nvml.h finds them at run time.
 *
 * tests/driver/test_declarations.py holds every declaration here against NVIDIA's header.
 */
#pragma once

#define NVML_LIBRARY "libnvidia-ml.so.1"
#define NVML_NO_INSTANCE 0xFFFFFFFFU /* In an event that concerns a whole card. */
#define NVML_MEMORY_VERSION ((unsigned)sizeof(struct nvml_memory_v2) | 2U << 24)

typedef unsigned nvml_result;

enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_UNINITIALIZED = 1,
    NVML_ERROR_INVALID_ARGUMENT = 2,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_NO_PERMISSION = 4,
    NVML_ERROR_NOT_FOUND = 6,
    NVML_ERROR_INSUFFICIENT_SIZE = 7,
    NVML_ERROR_DRIVER_NOT_LOADED = 9,
    NVML_ERROR_TIMEOUT = 10,
    NVML_ERROR_LIBRARY_NOT_FOUND = 12,
    NVML_ERROR_FUNCTION_NOT_FOUND = 13,
    NVML_ERROR_GPU_IS_LOST = 15,
    NVML_ERROR_RESET_REQUIRED = 16,
    NVML_ERROR_LIB_RM_VERSION_MISMATCH = 18,
    NVML_ERROR_IN_USE = 19,
    NVML_ERROR_INSUFFICIENT_RESOURCES = 23,
    NVML_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
    NVML_ERROR_UNKNOWN = 999,
};

enum {
    NVML_DEVICE_NAME_V2_BUFFER_SIZE = 96,
    NVML_DEVICE_UUID_V2_BUFFER_SIZE = 96,
    NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE = 80,
    NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE = 32,
    NVML_DEVICE_PCI_BUS_ID_BUFFER_V2_SIZE = 16,
    NVML_GPU_FABRIC_UUID_LEN = 16,
    NVML_NVLINK_MAX_LINKS = 18,
};

/* What to read, and what the answers mean. */
enum {
    NVML_TEMPERATURE_GPU = 0,
    NVML_CLOCK_SM = 1,
    NVML_CLOCK_MEM = 2,
    NVML_MEMORY_ERROR_TYPE_UNCORRECTED = 1,
    NVML_VOLATILE_ECC = 0,
    NVML_FI_DEV_MEMORY_TEMP = 82,
    NVML_FI_DEV_GET_GPU_RECOVERY_ACTION = 230,
    NVML_GPU_RECOVERY_ACTION_NONE = 0,
    NVML_VALUE_TYPE_UNSIGNED_INT = 1,
    NVML_VALUE_TYPE_UNSIGNED_LONG = 2,
    NVML_VALUE_TYPE_UNSIGNED_LONG_LONG = 3,
    NVML_VALUE_TYPE_SIGNED_LONG_LONG = 4,
    NVML_VALUE_TYPE_SIGNED_INT = 5,
    NVML_GPU_FABRIC_STATE_COMPLETED = 3,
    NVML_NVLINK_DEVICE_TYPE_GPU = 0,
    NVML_NVLINK_DEVICE_TYPE_SWITCH = 2,
    NVML_EVENT_DOUBLE_BIT_ECC = 2,
    NVML_EVENT_XID = 8,
};

enum {
    NVML_TOPOLOGY_INTERNAL = 0,
    NVML_TOPOLOGY_SINGLE = 10,
    NVML_TOPOLOGY_MULTIPLE = 20,
    NVML_TOPOLOGY_HOSTBRIDGE = 30,
    NVML_TOPOLOGY_NODE = 40,
    NVML_TOPOLOGY_SYSTEM = 50,
};

/* Profiles are asked for by these numbers, and answer with an id, which other calls take. */
enum {
    NVML_GPU_INSTANCE_PROFILE_1_SLICE_REV1 = 7,
    NVML_GPU_INSTANCE_PROFILE_2_SLICE_REV1 = 8,
    NVML_GPU_INSTANCE_PROFILE_1_SLICE_GFX = 10,
    NVML_GPU_INSTANCE_PROFILE_2_SLICE_GFX = 11,
    NVML_GPU_INSTANCE_PROFILE_4_SLICE_GFX = 12,
    NVML_GPU_INSTANCE_PROFILE_1_SLICE_NO_ME = 13,
    NVML_GPU_INSTANCE_PROFILE_2_SLICE_NO_ME = 14,
    NVML_GPU_INSTANCE_PROFILE_1_SLICE_ALL_ME = 15,
    NVML_GPU_INSTANCE_PROFILE_2_SLICE_ALL_ME = 16,
    NVML_GPU_INSTANCE_PROFILE_COUNT = 17,
    NVML_COMPUTE_INSTANCE_PROFILE_COUNT = 8,
    NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED = 0,
    NVML_DEVICE_MIG_ENABLE = 1,
};

struct nvml_device;
struct nvml_event_set;
struct nvml_gpu_instance;
struct nvml_compute_instance;

struct nvml_pci {
    char short_bus_id[NVML_DEVICE_PCI_BUS_ID_BUFFER_V2_SIZE];
    unsigned domain, bus, device, device_id, subsystem_id;
    char bus_id[NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE];
};

struct nvml_memory {
    unsigned long long total, free, used;
};

struct nvml_memory_v2 {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct nvml_utilization {
    unsigned gpu, memory;
};

union nvml_number {
    int as_int;
    unsigned as_unsigned;
    unsigned long as_unsigned_long;
    unsigned long long as_unsigned_long_long;
    long long as_long_long;
};

struct nvml_field {
    unsigned id, scope;
    long long timestamp, latency_us;
    unsigned type;
    nvml_result result;
    union nvml_number value;
};

struct nvml_event {
    struct nvml_device *device;
    unsigned long long type, data;
    unsigned gpu_instance, compute_instance;
};

struct nvml_fabric {
    unsigned char cluster_uuid[NVML_GPU_FABRIC_UUID_LEN];
    nvml_result status;
    unsigned clique;
    unsigned char state;
};

struct nvml_placement {
    unsigned start, size;
};

struct nvml_compute_placement {
    unsigned start, size;
};

struct nvml_gpu_profile {
    unsigned id, peer_to_peer, slices, most_instances, multiprocessors;
    unsigned copy_engines, decoders, encoders, jpeg_engines, ofa_engines;
    unsigned long long memory_mib;
};

struct nvml_compute_profile {
    unsigned id, slices, most_instances, multiprocessors;
    unsigned copy_engines, decoders, encoders, jpeg_engines, ofa_engines;
};

struct nvml_gpu_instance_info {
    struct nvml_device *device;
    unsigned id, profile_id;
    struct nvml_placement placement;
};

struct nvml_compute_instance_info {
    struct nvml_device *device;
    struct nvml_gpu_instance *gpu_instance;
    unsigned id, profile_id;
    struct nvml_compute_placement placement;
};

nvml_result nvmlInit_v2(void);
nvml_result nvmlInitWithFlags(unsigned flags);
nvml_result nvmlShutdown(void);
const char *nvmlErrorString(nvml_result result);
nvml_result nvmlSystemGetDriverVersion(char *text, unsigned size);
nvml_result nvmlSystemGetCudaDriverVersion(int *version);
nvml_result nvmlDeviceGetCount_v2(unsigned *count);
nvml_result nvmlDeviceGetHandleByIndex_v2(unsigned index, struct nvml_device **device);
nvml_result nvmlDeviceGetHandleByUUID(const char *uuid, struct nvml_device **device);

nvml_result nvmlDeviceGetIndex(struct nvml_device *device, unsigned *index);
nvml_result nvmlDeviceGetUUID(struct nvml_device *device, char *text, unsigned size);
nvml_result nvmlDeviceGetName(struct nvml_device *device, char *text, unsigned size);
nvml_result nvmlDeviceGetMinorNumber(struct nvml_device *device, unsigned *minor);
nvml_result nvmlDeviceGetPciInfo_v3(struct nvml_device *device, struct nvml_pci *pci);
nvml_result nvmlDeviceGetCudaComputeCapability(struct nvml_device *device, int *major, int *minor);
nvml_result nvmlDeviceGetGpuFabricInfo(struct nvml_device *device, struct nvml_fabric *fabric);

nvml_result nvmlDeviceGetTopologyCommonAncestor(struct nvml_device *device,
                                                struct nvml_device *other, unsigned *level);
nvml_result nvmlDeviceGetNvLinkState(struct nvml_device *device, unsigned link, unsigned *active);
nvml_result nvmlDeviceGetNvLinkRemotePciInfo_v2(struct nvml_device *device, unsigned link,
                                                struct nvml_pci *pci);
nvml_result nvmlDeviceGetNvLinkRemoteDeviceType(struct nvml_device *device, unsigned link,
                                                unsigned *type);

nvml_result nvmlDeviceGetMemoryInfo(struct nvml_device *device, struct nvml_memory *memory);
nvml_result nvmlDeviceGetMemoryInfo_v2(struct nvml_device *device, struct nvml_memory_v2 *memory);
nvml_result nvmlDeviceGetTemperature(struct nvml_device *device, unsigned sensor,
                                     unsigned *celsius);
nvml_result nvmlDeviceGetPowerUsage(struct nvml_device *device, unsigned *milliwatts);
nvml_result nvmlDeviceGetTotalEnergyConsumption(struct nvml_device *device,
                                                unsigned long long *millijoules);
nvml_result nvmlDeviceGetClockInfo(struct nvml_device *device, unsigned clock, unsigned *mhz);
nvml_result nvmlDeviceGetUtilizationRates(struct nvml_device *device,
                                          struct nvml_utilization *percent);
nvml_result nvmlDeviceGetEncoderUtilization(struct nvml_device *device, unsigned *percent,
                                            unsigned *period_us);
nvml_result nvmlDeviceGetDecoderUtilization(struct nvml_device *device, unsigned *percent,
                                            unsigned *period_us);
nvml_result nvmlDeviceGetPcieReplayCounter(struct nvml_device *device, unsigned *count);
nvml_result nvmlDeviceGetFieldValues(struct nvml_device *device, int count,
                                     struct nvml_field *fields);

nvml_result nvmlDeviceGetTotalEccErrors(struct nvml_device *device, unsigned kind, unsigned since,
                                        unsigned long long *count);
nvml_result nvmlDeviceGetRemappedRows(struct nvml_device *device, unsigned *corrected,
                                      unsigned *uncorrected, unsigned *pending, unsigned *failed);
nvml_result nvmlDeviceGetRetiredPagesPendingStatus(struct nvml_device *device, unsigned *pending);
nvml_result nvmlDeviceGetSupportedEventTypes(struct nvml_device *device, unsigned long long *types);
nvml_result nvmlDeviceRegisterEvents(struct nvml_device *device, unsigned long long types,
                                     struct nvml_event_set *set);
nvml_result nvmlEventSetCreate(struct nvml_event_set **set);
nvml_result nvmlEventSetWait(struct nvml_event_set *set, struct nvml_event *event,
                             unsigned timeout_ms);
nvml_result nvmlEventSetWait_v2(struct nvml_event_set *set, struct nvml_event *event,
                                unsigned timeout_ms);
nvml_result nvmlEventSetFree(struct nvml_event_set *set);

nvml_result nvmlDeviceGetMigMode(struct nvml_device *device, unsigned *current, unsigned *pending);
nvml_result nvmlDeviceGetMaxMigDeviceCount(struct nvml_device *device, unsigned *count);
nvml_result nvmlDeviceGetMigDeviceHandleByIndex(struct nvml_device *device, unsigned index,
                                                struct nvml_device **part);
nvml_result nvmlDeviceGetGpuInstanceId(struct nvml_device *device, unsigned *id);
nvml_result nvmlDeviceGetComputeInstanceId(struct nvml_device *device, unsigned *id);
nvml_result nvmlDeviceGetGpuInstanceProfileInfo(struct nvml_device *device, unsigned number,
                                                struct nvml_gpu_profile *profile);
nvml_result nvmlDeviceGetGpuInstancePossiblePlacements_v2(struct nvml_device *device,
                                                          unsigned profile_id,
                                                          struct nvml_placement *placements,
                                                          unsigned *count);
nvml_result nvmlDeviceGetGpuInstances(struct nvml_device *device, unsigned profile_id,
                                      struct nvml_gpu_instance **instances, unsigned *count);
nvml_result nvmlDeviceCreateGpuInstanceWithPlacement(struct nvml_device *device,
                                                     unsigned profile_id,
                                                     const struct nvml_placement *placement,
                                                     struct nvml_gpu_instance **instance);
nvml_result nvmlGpuInstanceGetInfo(struct nvml_gpu_instance *instance,
                                   struct nvml_gpu_instance_info *info);
nvml_result nvmlGpuInstanceDestroy(struct nvml_gpu_instance *instance);
nvml_result nvmlGpuInstanceGetComputeInstanceProfileInfo(struct nvml_gpu_instance *instance,
                                                         unsigned number, unsigned engines,
                                                         struct nvml_compute_profile *profile);
nvml_result nvmlGpuInstanceGetComputeInstances(struct nvml_gpu_instance *instance,
                                               unsigned profile_id,
                                               struct nvml_compute_instance **parts,
                                               unsigned *count);
nvml_result nvmlGpuInstanceCreateComputeInstance(struct nvml_gpu_instance *instance,
                                                 unsigned profile_id,
                                                 struct nvml_compute_instance **part);
nvml_result nvmlComputeInstanceGetInfo_v2(struct nvml_compute_instance *part,
                                          struct nvml_compute_instance_info *info);
nvml_result nvmlComputeInstanceDestroy(struct nvml_compute_instance *part);

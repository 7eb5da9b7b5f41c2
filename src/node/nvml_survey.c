#include "node/nvml_survey.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/number.h"
#include "node/nvml_mig.h"
#include "node/nvml_reports.h"

#define MIB (1ULL << 20)
#define VGA_CLASS "0x0300"
#define DOMAIN_PADDING "0000" /* NVML gives a PCI domain eight digits, and sysfs at least four. */
#define SURVEY_TRIES 3        /* One fails if an instance is destroyed under it. */

/* Frees `path`. The word is empty if the file cannot be read. */
static char *read_word(char *path)
{
    struct buf word = {0};
    struct err ignored;
    if (!file_read_word(path, &word, &ignored))
        buf_free(&word);
    free(path);
    return buf_take(&word);
}

static char *read_pci_attribute(const char *sysfs, struct nvml_pci pci, const char *name)
{
    for (char *letter = pci.bus_id; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    const char *address = pci.bus_id;
    while (*address == '0' && strcspn(address, ":") > strlen(DOMAIN_PADDING))
        address++;
    return read_word(text_printf("%s/bus/pci/devices/%s/%s", sysfs, address, name));
}

static void read_sysfs(const char *sysfs, struct identity *identity)
{
    char *numa = read_pci_attribute(sysfs, identity->pci, "numa_node");
    char *class = read_pci_attribute(sysfs, identity->pci, "class");
    if (!text_to_int(numa, &identity->numa) || identity->numa < 0)
        identity->numa = NOT_REPORTED;
    identity->drives_displays = text_starts_with(class, VGA_CLASS);
    free(numa);
    free(class);
}

static nvml_result if_available(nvml_result result)
{
    return nvml_is_unavailable(result) ? NVML_SUCCESS : result;
}

nvml_result nvml_identify(struct nvml_device *device, const char *sysfs, struct identity *identity)
{
    unsigned index, minor;
    struct nvml_memory memory = {0};
    *identity = (struct identity){.device = device};
    NVML_TRY(NVML(nvmlDeviceGetUUID, device, identity->uuid, sizeof identity->uuid));
    NVML_TRY(NVML(nvmlDeviceGetName, device, identity->name, sizeof identity->name));
    NVML_TRY(NVML(nvmlDeviceGetIndex, device, &index));
    NVML_TRY(NVML(nvmlDeviceGetMinorNumber, device, &minor));
    NVML_TRY(if_available(NVML(nvmlDeviceGetPciInfo_v3, device, &identity->pci)));
    NVML_TRY(if_available(NVML(nvmlDeviceGetMemoryInfo, device, &memory)));
    NVML_TRY(if_available(NVML(nvmlDeviceGetCudaComputeCapability, device, &identity->compute_major,
                               &identity->compute_minor)));
    identity->index = index;
    identity->minor = minor;
    identity->memory_mib = memory.total ? (int64_t)(memory.total / MIB) : NOT_REPORTED;
    read_sysfs(sysfs, identity);
    return NVML_SUCCESS;
}

/* NULL unless the card has joined a fabric that spans machines. */
static json_t *clique_of(struct nvml_device *device)
{
    static const unsigned char no_cluster[NVML_GPU_FABRIC_UUID_LEN];
    static const bool dash_before[NVML_GPU_FABRIC_UUID_LEN] = {[4] = 1, [6] = 1, [8] = 1, [10] = 1};
    struct nvml_fabric fabric;
    if (NVML(nvmlDeviceGetGpuFabricInfo, device, &fabric) != NVML_SUCCESS ||
        fabric.state != NVML_GPU_FABRIC_STATE_COMPLETED || fabric.status != NVML_SUCCESS ||
        memcmp(fabric.cluster_uuid, no_cluster, sizeof no_cluster) == 0)
        return NULL;
    struct buf uuid = {0};
    for (size_t i = 0; i < NVML_GPU_FABRIC_UUID_LEN; i++)
        buf_printf(&uuid, "%s%02x", dash_before[i] ? "-" : "", fabric.cluster_uuid[i]);
    json_t *clique = json_sprintf("%s.%u", uuid.bytes, fabric.clique);
    buf_free(&uuid);
    return clique;
}

static json_t *describe_identity(const struct identity *identity)
{
    json_t *card = json_object();
    json_with(card, "name", json_printable(identity->name));
    json_with(card, "bus_id", json_printable(identity->pci.bus_id));
    json_with(card, "clique", clique_of(identity->device));
    json_with(card, "drives_displays", json_boolean(identity->drives_displays));
    with_number(card, "index", identity->index);
    with_number(card, "minor", identity->minor);
    with_number(card, "numa", identity->numa);
    with_number(card, "memory_mib", identity->memory_mib);
    with_number(card, "compute_major", identity->compute_major);
    return with_number(card, "compute_minor", identity->compute_minor);
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND_MS * MILLISECOND_NS + now.tv_nsec;
}

nvml_result nvml_survey(const struct identity *identity, json_t **report)
{
    *report = with_number(json_object(), "begun_ns", now_ns());
    json_t *card = describe_identity(identity);
    nvml_result result = NVML_ERROR_UNKNOWN;
    for (int i = 0; i < SURVEY_TRIES && result != NVML_SUCCESS; i++)
        result = nvml_describe_mig(identity->device, identity->memory_mib, card);
    if (result != NVML_SUCCESS)
        json_with(card, "mig_error", json_printable(nvml_describe(result)));
    char *text = json_to_text_new(card);
    json_with(*report, "text", json_string(text));
    json_with(*report, "uuid", json_printable(identity->uuid));
    free(text);
    return result;
}

json_t *nvml_survey_driver(const char *sysfs, unsigned card_count)
{
    char version[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
    int cuda;
    if (NVML(nvmlSystemGetDriverVersion, version, sizeof version) != NVML_SUCCESS)
        version[0] = '\0';
    if (NVML(nvmlSystemGetCudaDriverVersion, &cuda) != NVML_SUCCESS)
        cuda = 0;
    char *product = read_word(text_printf("%s/class/dmi/id/product_name", sysfs));
    json_t *report =
        json_pack("{s:o, s:i, s:i, s:o}", "version", json_printable(version), "cuda", cuda, "count",
                  (int)card_count, "product", json_printable(text_or(product, NULL)));
    free(product);
    return report;
}

uint64_t bound_cards_hash(const char *sysfs)
{
    char *path = text_printf("%s/bus/pci/drivers/nvidia", sysfs);
    DIR *folder = opendir(path);
    free(path);
    if (!folder)
        return 0;
    uint64_t hash = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        hash += text_hash(0, entry->d_name);
    closedir(folder);
    return hash;
}

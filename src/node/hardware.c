#include "node/hardware.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/text.h"
#include "dialect/nfd.h"
#include "node/features.h"

#define NVIDIA_VENDOR "0x10de"
#define DISPLAY_CLASS "0x03" /* NVIDIA also makes bridges, and each card has a sound device. */

static bool fact_starts_with(const char *device, const char *fact, const char *prefix)
{
    char *path = text_printf("%s/%s", device, fact);
    struct buf word = {0};
    struct err err;
    bool result = file_read_word(path, &word, &err) && text_starts_with(buf_text(&word), prefix);
    buf_free(&word);
    free(path);
    return result;
}

static bool find_gpu(const char *folder, bool *found, struct err *err)
{
    DIR *devices = opendir(folder);
    if (!devices)
        return err_set(err, "cannot list %s: %s", folder, strerror(errno));
    for (const struct dirent *entry; !*found && (entry = readdir(devices));) {
        char *device = text_printf("%s/%s", folder, entry->d_name);
        *found = fact_starts_with(device, "vendor", NVIDIA_VENDOR) &&
                 fact_starts_with(device, "class", DISPLAY_CLASS);
        free(device);
    }
    closedir(devices);
    return true;
}

/* Its lines are KEY=value, with or without quotes. */
static void label_system(json_t *labels, const char *text)
{
    static const char *const keys[][2] = {{"ID=", NFD_OS_LABEL},
                                          {"VERSION_ID=", NFD_OS_VERSION_LABEL}};
    struct arena arena = {0};
    struct strings lines = text_split(&arena, text, '\n');
    for (size_t i = 0; i < lines.count; i++) {
        for (size_t j = 0; j < COUNT_OF(keys); j++) {
            if (text_starts_with(lines.items[i], keys[j][0]))
                json_with(labels, keys[j][1], label_value(lines.items[i] + strlen(keys[j][0])));
        }
    }
    arena_free(&arena);
}

json_t *hardware_labels(struct hardware_sources sources, struct err *err)
{
    char *folder = text_printf("%s/bus/pci/devices", sources.sysfs);
    struct buf release = {0};
    struct utsname system;
    bool has_gpu = false;
    json_t *labels = NULL;
    if (find_gpu(folder, &has_gpu, err) && file_read_text(sources.os_release, &release, err)) {
        labels = json_pack("{s:s, s:s?}", DETECTED_LABEL, "true", NFD_GPU_LABEL,
                           has_gpu ? "true" : NULL);
        label_system(labels, buf_text(&release));
        if (uname(&system) == 0)
            json_with(labels, NFD_KERNEL_LABEL, label_value(system.release));
    }
    buf_free(&release);
    free(folder);
    return labels;
}

#include "node/nvml.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

/* Debian's usual name is an absolute link, which leads astray under another root. */
static const char *const folders[] = {
    "usr/lib64",
    "usr/lib/x86_64-linux-gnu",
    "usr/lib/aarch64-linux-gnu",
    "usr/lib/x86_64-linux-gnu/nvidia/current",
    "usr/lib/aarch64-linux-gnu/nvidia/current",
    "lib64",
    "lib/x86_64-linux-gnu",
    "lib/aarch64-linux-gnu",
    "usr/lib",
    "lib",
};

static void *library; /* Set before any thread starts. */

static bool load(const char *root, struct err *err)
{
    err_set(err, "%s is neither under %s nor on the loader's path", NVML_LIBRARY, root);
    for (size_t i = 0; !library && i < COUNT_OF(folders); i++) {
        char *path = text_printf("%s/%s/%s", root, folders[i], NVML_LIBRARY);
        if (file_is_regular(path))
            library = dlopen(path, RTLD_LAZY);
        if (file_is_regular(path) && !library)
            err_set(err, "%s", text_or(dlerror(), path));
        free(path);
    }
    if (!library)
        library = dlopen(NVML_LIBRARY, RTLD_LAZY);
    return library;
}

nvml_result nvml_start(const char *root, struct err *err)
{
    if (!load(root, err))
        return NVML_ERROR_LIBRARY_NOT_FOUND;
    nvml_result result = NVML(nvmlInit_v2, );
    if (result != NVML_SUCCESS)
        err_set(err, "NVML does not start: %s", nvml_describe(result));
    return result;
}

void *nvml_find(const char *function)
{
    return dlsym(library, function);
}

const char *nvml_describe(nvml_result result)
{
    __typeof__(nvmlErrorString) *describe = nvml_find("nvmlErrorString");
    if (!describe || result == NVML_ERROR_FUNCTION_NOT_FOUND)
        return "the library lacks a function";
    return text_or(describe(result), "unknown error");
}

bool nvml_is_unavailable(nvml_result result)
{
    return result == NVML_ERROR_NOT_SUPPORTED || result == NVML_ERROR_FUNCTION_NOT_FOUND ||
           result == NVML_ERROR_NO_PERMISSION;
}

bool nvml_means_no_driver(nvml_result result)
{
    return result == NVML_ERROR_LIBRARY_NOT_FOUND || result == NVML_ERROR_DRIVER_NOT_LOADED ||
           result == NVML_ERROR_LIB_RM_VERSION_MISMATCH;
}

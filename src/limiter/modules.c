/* Modules and libraries. Nothing tells their size but the fall in the card's free memory while they
 * load, and a neighbour's allocation falls in there too. So a large one is unloaded and measured
 * again, before the program has seen it, and the smaller figure counts. */
#include "limiter/admission.h"
#include "limiter/stream.h"
#include "limiter/units.h"

#define PLAUSIBLE_BYTES (16 * MIB)

struct load {
    struct holding holding;
    CUresult (*unload)(void *handle);
    CUresult result;
    unsigned attempts;
    uint64_t free_before, bytes;
};

static uint64_t free_on_card(void)
{
    size_t free_bytes = 0, total_bytes;
    CUstreamCaptureMode mode = capture_relax();
    REAL(cuMemGetInfo_v2)(&free_bytes, &total_bytes);
    capture_restore(mode);
    return free_bytes;
}

static struct load load_begin(CUresult (*unload)(void *handle))
{
    struct load load = {.holding = admission_new(HOLDING_MODULE, LIMITER_MEMORY_MODULE),
                        .unload = unload,
                        .bytes = UINT64_MAX};
    if (load.holding.kind)
        load.free_before = free_on_card();
    return load;
}

/* Takes the driver's answer. False if it must be asked once more. */
static bool load_end(struct load *load, CUresult result, void *const *handle)
{
    load->result = result;
    if (result != CUDA_SUCCESS || !load->holding.kind)
        return true;
    load->bytes = bytes_min(load->bytes, bytes_minus(load->free_before, free_on_card()));
    if (load->bytes > PLAUSIBLE_BYTES && ++load->attempts == 1) {
        load->unload(*handle);
        load->free_before = free_on_card();
        return false;
    }
    if (!admit(&load->holding.charge, load->bytes)) {
        load->unload(*handle);
        load->result = CUDA_ERROR_OUT_OF_MEMORY;
    }
    admission_finish(&load->holding, load->result, (uintptr_t)*handle);
    return true;
}

static CUresult unload_module(void *handle)
{
    return REAL(cuModuleUnload)(handle);
}

static CUresult unload_library(void *handle)
{
    return REAL(cuLibraryUnload)(handle);
}

static struct load library_load_begin(void)
{
    struct load load = load_begin(unload_library);
    load.holding.context = NULL; /* A library belongs to none. */
    return load;
}

CUresult cuModuleLoad(CUmodule *module, const char *path)
{
    struct load load = load_begin(unload_module);
    while (!load_end(&load, REAL(cuModuleLoad)(module, path), (void **)module))
        continue;
    return load.result;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    struct load load = load_begin(unload_module);
    while (!load_end(&load, REAL(cuModuleLoadData)(module, image), (void **)module))
        continue;
    return load.result;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    struct load load = load_begin(unload_module);
    while (!load_end(&load, REAL(cuModuleLoadDataEx)(module, image, count, options, values),
                     (void **)module))
        continue;
    return load.result;
}

CUresult cuModuleLoadFatBinary(CUmodule *module, const void *image)
{
    struct load load = load_begin(unload_module);
    while (!load_end(&load, REAL(cuModuleLoadFatBinary)(module, image), (void **)module))
        continue;
    return load.result;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
                           void **jit_values, unsigned jit_count, CUlibraryOption *options,
                           void **values, unsigned count)
{
    struct load load = library_load_begin();
    CUresult result;
    do
        result = REAL(cuLibraryLoadData)(library, image, jit_options, jit_values, jit_count,
                                         options, values, count);
    while (!load_end(&load, result, (void **)library));
    return load.result;
}

CUresult cuLibraryLoadFromFile(CUlibrary *library, const char *path, CUjit_option *jit_options,
                               void **jit_values, unsigned jit_count, CUlibraryOption *options,
                               void **values, unsigned count)
{
    struct load load = library_load_begin();
    CUresult result;
    do
        result = REAL(cuLibraryLoadFromFile)(library, path, jit_options, jit_values, jit_count,
                                             options, values, count);
    while (!load_end(&load, result, (void **)library));
    return load.result;
}

CUresult cuModuleUnload(CUmodule module)
{
    struct holding taken = holdings_take(HOLDING_MODULE, (uintptr_t)module);
    return holdings_finish_free(&taken, unload_module(module));
}

CUresult cuLibraryUnload(CUlibrary library)
{
    struct holding taken = holdings_take(HOLDING_MODULE, (uintptr_t)library);
    return holdings_finish_free(&taken, unload_library(library));
}

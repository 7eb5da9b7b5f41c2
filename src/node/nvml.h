/* NVML, loaded at run time. Any call may hang, so only the helper process includes this. */
#pragma once

#include "base/err.h"
#include "node/nvml_api.h"

/* Calls a function of the library by name. One that an old driver lacks fails like any other. */
#define NVML(function, ...)                                                                        \
    (nvml_find(#function) ? ((__typeof__(function) *)nvml_find(#function))(__VA_ARGS__)            \
                          : (nvml_result)NVML_ERROR_FUNCTION_NOT_FOUND)

/* Ends the calling function with a result that is not a success. */
#define NVML_TRY(call)                                                                             \
    do {                                                                                           \
        nvml_result tried = (call);                                                                \
        if (tried != NVML_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

/* Loads and initialises the library, from under `root` or else from the loader's path. */
nvml_result nvml_start(const char *root, struct err *err);

void *nvml_find(const char *function);
const char *nvml_describe(nvml_result result);

/* The card or the driver has no such thing to tell us, which is no fault. */
bool nvml_is_unavailable(nvml_result result);

/* No program that starts now could use any card. */
bool nvml_means_no_driver(nvml_result result);

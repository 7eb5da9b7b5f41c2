#include "limiter/driver.h"

#include <dlfcn.h>

/* The first version of dlsym, which every later glibc keeps. */
#if defined(__x86_64__)
#define DLSYM_VERSION "GLIBC_2.2.5"
#else
#define DLSYM_VERSION "GLIBC_2.17"
#endif

#define HOOKED(function, version)                                                                  \
    .function = {.name = #function, .hook = (function), .since = (version)},
#define CALLED(function) .function = {.name = #function},
struct driver driver = {ENTRY_POINTS(HOOKED, CALLED)};

#define ADDRESS(function, ...) &driver.function,
struct entry_point *const driver_entry_points[] = {ENTRY_POINTS(ADDRESS, ADDRESS) NULL};

dlsym_function *libc_dlsym(void)
{
    static dlsym_function *_Atomic found;
    if (!found)
        found = (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", DLSYM_VERSION);
    return found;
}

/* To NVML's callers this number means "not supported". */
static CUresult missing(void)
{
    return CUDA_ERROR_NOT_INITIALIZED;
}

static bool is_nvml(const struct entry_point *entry)
{
    return entry->name[0] == 'n';
}

/* A library's functions are all found at once, so that no later call needs the loader's lock while
 * it holds one of ours. Threads that race here store the same values. */
void *driver_resolve(struct entry_point *entry)
{
    const char *soname = is_nvml(entry) ? "libnvidia-ml.so.1" : "libcuda.so.1";
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD); /* Kept, to keep it loaded. */
    for (struct entry_point *const *each = driver_entry_points; library && *each; each++) {
        if (is_nvml(*each) != is_nvml(entry))
            continue;
        void *real = libc_dlsym()(library, (*each)->name);
        (*each)->real = real ? real : (void *)missing;
    }
    (void)dlerror(); /* The program must not find our misses there. */
    return library ? entry->real : (void *)missing;
}

void *driver_address(struct entry_point *entry)
{
    void *real = driver_function(entry);
    return real == (void *)missing ? NULL : real;
}

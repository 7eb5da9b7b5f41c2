/* Hands out our hooks to programs that look the driver's functions up at run time.
 *
 * The real look-up always comes first, and its answer is replaced only if it is a function that we
 * hook. So the driver decides what a name, a version and flags mean, and a function newer than this
 * file passes through instead of being called with the wrong arguments. */
#include <dlfcn.h>
#include <string.h>

#include "limiter/driver.h"

/* dlsym. */

static struct entry_point *hook_named(const char *name)
{
    /* Allocators and sanitizers call dlsym before even strcmp is safe to use. */
    if (!name || !((name[0] == 'c' && name[1] == 'u') || (name[0] == 'n' && name[1] == 'v')))
        return NULL;
    for (struct entry_point *const *each = driver_entry_points; *each; each++)
        if ((*each)->hook && strcmp((*each)->name, name) == 0)
            return *each;
    return NULL;
}

static void *dlsym_hooked(void *handle, const char *name)
{
    struct entry_point *entry = hook_named(name);
    void *real = driver_address(entry);
    /* Volatile, to rule out a tail call: RTLD_NEXT must mean "after the limiter". */
    void *volatile found = libc_dlsym()(handle, name);
    if (found == entry->hook && !real)
        found = libc_dlsym()(RTLD_NEXT, name); /* A probe must not mistake us for a driver. */
    return real && found == real ? entry->hook : found;
}

__attribute__((used)) dlsym_function *dlsym_route(void *handle, const char *name);

dlsym_function *dlsym_route(void *handle, const char *name)
{
    return handle != RTLD_NEXT && hook_named(name) ? dlsym_hooked : libc_dlsym();
}

/* glibc's dlsym takes the scope of its search from its return address. So ours must jump to it and
 * not call it, which C cannot promise: this is `goto *dlsym_route(handle, name)`. */
#if defined(__x86_64__)
#define JUMP_TO_ROUTE                                                                              \
    "endbr64\n"                                                                                    \
    "sub $24, %rsp\n"                                                                              \
    "mov %rdi, (%rsp)\n"                                                                           \
    "mov %rsi, 8(%rsp)\n"                                                                          \
    "call dlsym_route\n"                                                                           \
    "mov (%rsp), %rdi\n"                                                                           \
    "mov 8(%rsp), %rsi\n"                                                                          \
    "add $24, %rsp\n"                                                                              \
    "jmp *%rax\n"
#elif defined(__aarch64__)
#define JUMP_TO_ROUTE                                                                              \
    "hint 34\n" /* bti c */                                                                        \
    "stp x29, x30, [sp, -32]!\n"                                                                   \
    "stp x0, x1, [sp, 16]\n"                                                                       \
    "bl dlsym_route\n"                                                                             \
    "mov x16, x0\n"                                                                                \
    "ldp x0, x1, [sp, 16]\n"                                                                       \
    "ldp x29, x30, [sp], 32\n"                                                                     \
    "br x16\n"
#else
#error "NVIDIA's driver runs on x86-64 and AArch64, and so does the limiter"
#endif

__asm__(".pushsection .text\n"
        ".balign 16\n"
        ".globl dlsym\n"
        ".type dlsym, %function\n"
        "dlsym:\n" JUMP_TO_ROUTE ".size dlsym, . - dlsym\n"
        ".popsection\n");

/* cuGetProcAddress. */

/* Drivers answer with the addresses that they export, but do not promise to. So ask also what this
 * one gives for exactly the version and the stream that the hook was written for. */
static bool is_hooked_by(struct entry_point *entry, const char *name, const void *function)
{
    if (function == driver_address(entry))
        return true;
    cuuint64_t stream = strstr(entry->name, "_ptsz") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
                                                     : CU_GET_PROC_ADDRESS_LEGACY_STREAM;
    void *known = NULL;
    return REAL(cuGetProcAddress)(name, &known, entry->since, stream) == CUDA_SUCCESS &&
           function == known;
}

/* Whether the exported name is the plain one, with or without suffixes such as _v2. */
static bool is_variant(const char *exported, const char *plain)
{
    size_t length = strlen(plain);
    return strncmp(exported, plain, length) == 0 &&
           (exported[length] == '\0' || exported[length] == '_');
}

static CUresult substitute(CUresult result, const char *name, void **function)
{
    if (result != CUDA_SUCCESS || !*function)
        return result;
    for (struct entry_point *const *each = driver_entry_points; *each; each++) {
        struct entry_point *entry = *each;
        if (entry->hook && is_variant(entry->name, name) && is_hooked_by(entry, name, *function)) {
            *function = entry->hook;
            break;
        }
    }
    return result;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    return substitute(REAL(cuGetProcAddress)(name, function, version, flags), name, function);
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *status)
{
    CUresult result = REAL(cuGetProcAddress_v2)(name, function, version, flags, status);
    return substitute(result, name, function);
}

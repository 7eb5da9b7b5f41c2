#include "limiter/tenant.h"

#include <inttypes.h>

#include "limiter/books.h"
#include "limiter/driver.h"
#include "limiter/environment.h"
#include "limiter/say.h"
#include "limiter/units.h"
#include "limiter/watcher.h"

/* Most of a context is memory set aside for each thread that the card can hold. An estimate is the
 * same every time, where a measurement would include what the neighbours allocated meanwhile. */
#define CONTEXT_BYTES_PER_THREAD (2 * KIB)

static _Atomic enum {
    UNSTARTED,
    LIMITED,
    UNLIMITED
} state;
static struct device devices[LIMITER_CARDS_MAX];
static int device_count;

static void spell_uuid(CUdevice ordinal, char text[LIMITER_UUID_SIZE])
{
    static const char pattern[] = "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    CUuuid uuid = {0};
    REAL(cuDeviceGetUuid)(&uuid, ordinal);
    for (size_t i = 0, digit = 0; i < sizeof pattern; i++) {
        text[i] = pattern[i];
        if (pattern[i] == 'x') {
            unsigned char byte = (unsigned char)uuid.bytes[digit / 2];
            text[i] = "0123456789abcdef"[digit++ % 2 ? byte % 16 : byte / 16];
        }
    }
}

static uint64_t attribute_of(CUdevice ordinal, CUdevice_attribute attribute)
{
    int value = 0;
    REAL(cuDeviceGetAttribute)(&value, attribute, ordinal);
    return (uint64_t)value;
}

static void add_device(CUdevice ordinal)
{
    const struct limiter_limits *limits = &settings_get()->limits;
    char uuid[LIMITER_UUID_SIZE];
    spell_uuid(ordinal, uuid);
    int card = settings_find_card(uuid, environment_card_index(ordinal));
    if (card == NO_CARD) {
        if (settings_get()->has_uuids && limits->log_level >= LIMITER_LOG_INFO)
            say("%s was not granted to this container, and is not limited", uuid);
        return;
    }
    devices[device_count++] = (struct device){
        .ordinal = ordinal,
        .card = card,
        .context_bytes = CONTEXT_BYTES_PER_THREAD *
                         attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                         attribute_of(ordinal, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        /* Profilers call CUDA from inside the driver, even while it makes or ends a context. */
        .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
        .primary = {.card = card, .kind = LIMITER_MEMORY_CONTEXT},
    };
    if (limits->log_level >= LIMITER_LOG_INFO)
        say("card %d is %s: %" PRIu64 " MiB, %" PRIu32 "%% of its time (0: no limit)", card, uuid,
            limits->cards[card].memory_bytes / MIB, limits->cards[card].compute_percent);
}

/* The driver refuses a child whose parent had initialised it, so there is nothing to limit. The
 * child must only keep away from the parent's slot, and from locks that other threads held. */
static void stand_down(void)
{
    state = UNLIMITED;
}

static void start(void)
{
    int count = 0;
    if (settings_get()->limits.card_count)
        REAL(cuDeviceGetCount)(&count);
    for (CUdevice ordinal = 0; ordinal < count && device_count < LIMITER_CARDS_MAX; ordinal++)
        add_device(ordinal);
    if (!device_count) {
        stand_down();
        return;
    }
    pthread_atfork(NULL, NULL, stand_down);
    books_join(settings_get()->usage_path);
    watcher_start();
    state = LIMITED;
}

bool tenant_is_limited(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int count;
    if (state == UNSTARTED && REAL(cuDeviceGetCount)(&count) == CUDA_SUCCESS)
        pthread_once(&once, start);
    return state == LIMITED;
}

bool tenant_has_joined(void)
{
    return state == LIMITED;
}

/* Limits that cannot be read must not turn into no limits. */
CUresult cuInit(unsigned flags)
{
    if (settings_get()->is_broken)
        return CUDA_ERROR_NOT_PERMITTED;
    CUresult result = REAL(cuInit)(flags);
    if (result == CUDA_SUCCESS)
        (void)tenant_is_limited();
    return result;
}

struct device *tenant_device(CUdevice ordinal)
{
    if (!tenant_is_limited())
        return NULL;
    for (int i = 0; i < device_count; i++)
        if (devices[i].ordinal == ordinal)
            return &devices[i];
    return NULL;
}

struct device *tenant_device_at(CUmemLocation location)
{
    return location.type == CU_MEM_LOCATION_TYPE_DEVICE ? tenant_device(location.id) : NULL;
}

struct device *tenant_current_device(void)
{
    CUdevice ordinal;
    bool is_known = tenant_is_limited() && REAL(cuCtxGetDevice)(&ordinal) == CUDA_SUCCESS;
    return is_known ? tenant_device(ordinal) : NULL;
}

struct device *tenant_next_device(struct device *device)
{
    struct device *next = device ? device + 1 : devices;
    return next < devices + device_count ? next : NULL;
}

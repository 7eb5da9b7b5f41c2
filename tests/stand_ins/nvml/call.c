/* The library's life, its handles and its faults. */
#include "call.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define IDS_AND_WHOLE (INSTANCE_IDS + 1)
#define MILLISECOND_NS 1000000L

static char handles[SLOTS_MAX * IDS_AND_WHOLE * IDS_AND_WHOLE]; /* Only addresses are used. */
static atomic_int users;

/* A card's count of comings and goings. If it has moved on, only a new start finds the card. */
static long long lives_at_start[SLOTS_MAX];

void *handle_of(struct target target)
{
    int row = target.slot * IDS_AND_WHOLE + target.gpu_instance - WHOLE;
    return &handles[row * IDS_AND_WHOLE + target.compute_instance - WHOLE];
}

void *card_handle(int slot)
{
    return handle_of((struct target){slot, WHOLE, WHOLE});
}

struct target target_of(const void *handle)
{
    int place = (int)((const char *)handle - handles);
    int row = place / IDS_AND_WHOLE;
    return (struct target){row / IDS_AND_WHOLE, row % IDS_AND_WHOLE + WHOLE,
                           place % IDS_AND_WHOLE + WHOLE};
}

void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = POLL_MS * MILLISECOND_NS}, NULL);
}

static bool names(const struct facts *facts, const char *key, const char *function)
{
    struct word word = fact_word(facts, key);
    return strcmp(word.text, "*") == 0 || strcmp(word.text, function) == 0;
}

static nvml_result suffer(int slot, const char *function, struct facts *facts, nvml_result if_gone)
{
    for (bool for_good = false;; pause_briefly()) {
        bool exists = facts_read(slot, facts);
        bool hangs = names(facts, "hang", function);
        for_good |= hangs && fact_number(facts, "hang_for_good") > 0;
        if (hangs || for_good)
            continue;
        if (!exists)
            return if_gone;
        return names(facts, "fail", function) ? (nvml_result)fact_number(facts, "fail_with")
                                              : NVML_SUCCESS;
    }
}

nvml_result enter_driver(const char *function, struct facts *facts)
{
    if (!users)
        return NVML_ERROR_UNINITIALIZED;
    return suffer(DRIVER_SLOT, function, facts, NVML_ERROR_DRIVER_NOT_LOADED);
}

nvml_result enter_card(const char *function, const void *handle, struct facts *facts)
{
    TRY(enter_driver(function, facts));
    if (!handle)
        return NVML_ERROR_INVALID_ARGUMENT;
    int slot = target_of(handle).slot;
    TRY(suffer(slot, function, facts, NVML_ERROR_GPU_IS_LOST));
    bool is_stale =
        lives_at_start[slot] != ABSENT && lives_at_start[slot] != fact_number(facts, "life");
    return is_stale || fact_number(facts, "lost") > 0 ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

nvml_result give_text(struct word word, char *text, unsigned size)
{
    if (strlen(word.text) >= size)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    snprintf(text, size, "%s", word.text);
    return NVML_SUCCESS;
}

nvml_result give_number(const struct facts *facts, const char *key, unsigned *number)
{
    long long fact = fact_number(facts, key);
    if (fact == ABSENT)
        return NVML_ERROR_NOT_SUPPORTED;
    *number = (unsigned)fact;
    return NVML_SUCCESS;
}

nvml_result nvmlInit_v2(void)
{
    struct facts facts;
    TRY(suffer(DRIVER_SLOT, __func__, &facts, NVML_ERROR_DRIVER_NOT_LOADED));
    for (int slot = 0; !users && slot < SLOTS_MAX; slot++)
        lives_at_start[slot] = facts_read(slot, &facts) ? fact_number(&facts, "life") : ABSENT;
    users++;
    return NVML_SUCCESS;
}

nvml_result nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    return nvmlInit_v2();
}

nvml_result nvmlShutdown(void)
{
    if (!users)
        return NVML_ERROR_UNINITIALIZED;
    users--;
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvml_result result)
{
    static const char *const texts[] = {
        [NVML_SUCCESS] = "success",
        [NVML_ERROR_UNINITIALIZED] = "not initialised",
        [NVML_ERROR_INVALID_ARGUMENT] = "invalid argument",
        [NVML_ERROR_NOT_SUPPORTED] = "not supported",
        [NVML_ERROR_NO_PERMISSION] = "no permission",
        [NVML_ERROR_NOT_FOUND] = "not found",
        [NVML_ERROR_DRIVER_NOT_LOADED] = "driver not loaded",
        [NVML_ERROR_GPU_IS_LOST] = "GPU is lost",
        [NVML_ERROR_RESET_REQUIRED] = "reset required",
        [NVML_ERROR_LIB_RM_VERSION_MISMATCH] = "version mismatch",
        [NVML_ERROR_IN_USE] = "in use",
        [NVML_ERROR_INSUFFICIENT_RESOURCES] = "insufficient resources",
    };
    return result < sizeof texts / sizeof *texts && texts[result] ? texts[result] : "unknown error";
}

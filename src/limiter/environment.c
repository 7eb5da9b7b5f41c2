#include "limiter/environment.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "limiter/say.h"
#include "limiter/units.h"

#define USAGE_PATH_DEFAULT "/tmp/allot-usage"

enum {
    DECIMAL = 10,
    VARIABLE_SIZE = 64
};

/* Not strtoull, which the headers of glibc 2.38 turn into a function that older ones lack. */
static uint64_t take_digits(const char **text)
{
    uint64_t number = 0;
    for (; isdigit((unsigned char)**text); ++*text)
        number = bytes_plus(bytes_times(number, DECIMAL), (uint64_t)(**text - '0'));
    return number;
}

static uint64_t unit_of(const char *suffix)
{
    static const struct {
        const char *suffix;
        uint64_t bytes;
    } units[] = {{"", 1}, {"k", KIB}, {"m", MIB}, {"g", GIB}};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strcasecmp(suffix, units[i].suffix) == 0)
            return units[i].bytes;
    return 0;
}

/* Leaves the number as it is if the variable is unset or empty. */
static bool read_number(const char *name, uint64_t *number)
{
    const char *text = secure_getenv(name);
    if (!text || !*text)
        return true;
    const char *suffix = text;
    uint64_t count = take_digits(&suffix);
    if (suffix == text || !unit_of(suffix)) {
        say("%s is \"%s\", not a whole number with an optional k, m or g", name, text);
        return false;
    }
    *number = bytes_times(count, unit_of(suffix));
    return true;
}

/* NAME_3 overrides NAME for card 3. */
static bool read_card_number(const char *name, unsigned card, uint64_t *number)
{
    char indexed[VARIABLE_SIZE];
    snprintf(indexed, sizeof indexed, "%s_%u", name, card);
    return read_number(name, number) && read_number(indexed, number);
}

static bool read_cards(struct limiter_limits *limits)
{
    for (unsigned card = 0; card < LIMITER_CARDS_MAX; card++) {
        uint64_t bytes = 0, percent = 0;
        if (!read_card_number("CUDA_DEVICE_MEMORY_LIMIT", card, &bytes) ||
            !read_card_number("CUDA_DEVICE_SM_LIMIT", card, &percent))
            return false;
        limits->cards[card].memory_bytes = bytes;
        limits->cards[card].compute_percent = percent < WHOLE_CARD_PERCENT ? (uint32_t)percent : 0;
        if (bytes || percent)
            limits->card_count = card + 1;
    }
    return true;
}

bool environment_read(struct settings *settings)
{
    const char *path = secure_getenv("CUDA_DEVICE_MEMORY_SHARED_CACHE");
    snprintf(settings->usage_path, PATH_MAX, "%s", path && *path ? path : USAGE_PATH_DEFAULT);

    /* With no agent to tell of neighbours, the default policy is as strict as `force`. */
    const char *policy = secure_getenv("GPU_CORE_UTILIZATION_POLICY");
    bool is_disabled = policy && strcasecmp(policy, "disable") == 0;
    settings->limits.policy = is_disabled ? LIMITER_POLICY_DISABLE : LIMITER_POLICY_FORCE;

    uint64_t level = LIMITER_LOG_WARNINGS;
    (void)read_number("LIBCUDA_LOG_LEVEL", &level); /* Not worth stopping a program for. */
    settings->limits.log_level = level < LIMITER_LOG_INFO ? (uint32_t)level : LIMITER_LOG_INFO;
    return read_cards(&settings->limits);
}

unsigned environment_card_index(int ordinal)
{
    const char *item = getenv("CUDA_VISIBLE_DEVICES");
    for (int skipped = 0; item && skipped < ordinal; skipped++) {
        item = strchr(item, ',');
        item = item ? item + 1 : NULL;
    }
    bool is_index = item && isdigit((unsigned char)*item);
    return is_index ? (unsigned)take_digits(&item) : (unsigned)ordinal;
}

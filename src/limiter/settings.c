#include "limiter/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "limiter/environment.h"
#include "limiter/say.h"

static struct settings settings;

static bool is_understood(const struct limiter_limits *limits)
{
    return limits->magic == LIMITER_LIMITS_MAGIC && limits->version == LIMITER_VERSION &&
           limits->policy <= LIMITER_POLICY_DISABLE && limits->card_count <= LIMITER_CARDS_MAX &&
           limits->neighbours_file[LIMITER_NAME_SIZE - 1] == '\0';
}

/* False if there is no such file. */
static bool read_file_under(const char *root)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" LIMITER_LIMITS_FILE, root);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return false;

    struct limiter_limits *limits = &settings.limits;
    settings.is_broken =
        fd < 0 || read(fd, limits, sizeof *limits) != sizeof *limits || !is_understood(limits);
    if (fd >= 0)
        close(fd);
    if (settings.is_broken) {
        say("cannot read %s as limits of version %d", path, LIMITER_VERSION);
        return true;
    }
    settings.has_uuids = true;
    snprintf(settings.usage_path, PATH_MAX, "%s/" LIMITER_USAGE_FOLDER "/" LIMITER_USAGE_FILE,
             root);
    snprintf(settings.neighbours_path, PATH_MAX, "%s/" LIMITER_NEIGHBOURS_FOLDER "/%s", root,
             limits->neighbours_file);
    return true;
}

/* The agent's file comes first, so that no variable can change what it says. */
static void load(void)
{
    const char *other_root = secure_getenv("ALLOT_LIMITER_ROOT");
    if (!read_file_under(LIMITER_ROOT) && !(other_root && read_file_under(other_root)))
        settings.is_broken = !environment_read(&settings);
    if (settings.is_broken)
        settings.limits.card_count = 0;
}

const struct settings *settings_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &settings;
}

int settings_find_card(const char *uuid, unsigned index)
{
    const struct limiter_limits *limits = &settings_get()->limits;
    if (!settings.has_uuids)
        return index < limits->card_count ? (int)index : NO_CARD;
    for (int card = 0; card < (int)limits->card_count; card++)
        if (strncasecmp(limits->cards[card].uuid, uuid, LIMITER_UUID_SIZE) == 0)
            return card;
    return NO_CARD;
}

uint64_t settings_memory_limit(int card)
{
    uint64_t bytes = settings_get()->limits.cards[card].memory_bytes;
    return bytes ? bytes : UINT64_MAX;
}

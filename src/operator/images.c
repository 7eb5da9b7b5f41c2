#include "operator/images.h"

#include <string.h>

#include "base/text.h"

#define DIGEST_PREFIX "sha256:"

/* A colon before the last slash is a registry's port. */
static bool has_version(const char *image)
{
    const char *slash = strrchr(image, '/');
    return strchr(slash ? slash : image, ':') != NULL;
}

static const char *whole_name(struct image_fields given, struct image_fields usual,
                              struct arena *arena)
{
    const char *image = text_or(given.image, usual.image);
    const char *repository = text_or(given.repository, usual.repository);
    const char *version = text_or(given.version, usual.version);
    if (!image)
        return NULL;
    bool needs_repository = given.repository || !(strchr(image, '/') || has_version(image));
    if ((needs_repository && !repository) || (!has_version(image) && !version))
        return NULL;
    const char *name = needs_repository ? arena_printf(arena, "%s/%s", repository, image) : image;
    if (has_version(image))
        return name;
    return arena_printf(arena, "%s%c%s", name, text_starts_with(version, DIGEST_PREFIX) ? '@' : ':',
                        version);
}

const char *image_name(struct image_fields given, const char *inherited, struct image_fields usual,
                       const char *suffix, struct arena *arena)
{
    bool is_given = given.repository || given.image || given.version;
    const char *name =
        is_given || text_empty(inherited) ? whole_name(given, usual, arena) : inherited;
    if (!name || !suffix || strstr(name, "@" DIGEST_PREFIX))
        return name;
    return arena_printf(arena, "%s-%s", name, suffix);
}

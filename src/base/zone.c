#include "base/zone.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/buf.h"
#include "base/number.h"
#include "base/text.h"

#define USUAL_FOLDER "/usr/share/zoneinfo"
#define MAGIC "TZif"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_+-"

/* The C library knows zones only through this variable. Once it exists, setting it again does not
 * move the environment under another thread's feet. */
void zone_init(void)
{
    setenv("TZ", "UTC", true);
}

bool zone_exists(const char *name)
{
    if (text_equal(name, "UTC"))
        return true;
    if (name[strspn(name, NAME_CHARACTERS)] || *name == '/' || text_equal(name, "localtime"))
        return false;
    char *path = text_printf("%s/%s", text_or(getenv("TZDIR"), USUAL_FOLDER), name);
    FILE *file = fopen(path, "rbe");
    char magic[sizeof MAGIC] = {0};
    bool exists = file && fread(magic, strlen(MAGIC), 1, file) == 1 && text_equal(magic, MAGIC);
    if (file)
        fclose(file);
    free(path);
    return exists;
}

int64_t zone_offset_ms(const char *name, int64_t unix_ms)
{
    if (!text_equal(getenv("TZ"), name)) {
        setenv("TZ", name, true);
        tzset();
    }
    time_t seconds = (time_t)(unix_ms / SECOND_MS);
    struct tm local;
    return localtime_r(&seconds, &local) ? local.tm_gmtoff * SECOND_MS : 0;
}

#include "base/timestamp.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/number.h"

#define DATE_AND_TIME "%Y-%m-%dT%H:%M:%S"

static struct timestamp format(int64_t unix_ms, const char *fraction)
{
    struct timestamp stamp;
    time_t seconds = unix_ms / SECOND_MS;
    struct tm parts;
    size_t length =
        strftime(stamp.text, sizeof stamp.text, DATE_AND_TIME, gmtime_r(&seconds, &parts));
    snprintf(stamp.text + length, sizeof stamp.text - length, "%sZ", fraction);
    return stamp;
}

struct timestamp timestamp_seconds(int64_t unix_ms)
{
    return format(unix_ms, "");
}

struct timestamp timestamp_micros(int64_t unix_ms)
{
    char fraction[sizeof ".-000000"];
    snprintf(fraction, sizeof fraction, ".%03d000", (int)(unix_ms % SECOND_MS));
    return format(unix_ms, fraction);
}

bool timestamp_parse(const char *text, int64_t *unix_ms)
{
    struct tm parts = {0};
    const char *rest = strptime(text, DATE_AND_TIME, &parts);
    if (rest && *rest == '.')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest)
        rest = strptime(rest, "%z", &parts);
    if (!rest || *rest)
        return false;
    int64_t offset_seconds = parts.tm_gmtoff; /* timegm() clears it. */
    *unix_ms = (timegm(&parts) - offset_seconds) * SECOND_MS;
    return true;
}

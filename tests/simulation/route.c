#include "simulation/route.h"

#include <string.h>

#include "base/number.h"

#define UNSERVED_GROUP "scheduling.x-k8s.io" /* So that some optional kind is missing. */
#define HEXADECIMAL 16

static char *url_decode(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (*in == '%') {
            *out++ = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, HEXADECIMAL);
            in += 2;
        } else {
            *out++ = *in;
        }
    }
    *out = '\0';
    return text;
}

/* One of `key`, `!key`, `key=value` and `key!=value`. */
static void add_term(struct route *route, const char *requirement, struct arena *arena)
{
    CHECK(route->term_count < ROUTE_TERMS_MAX && !strchr(requirement, '('));
    const char *key = requirement + (*requirement == '!');
    const char *sign = strchr(key, '=');
    route->terms[route->term_count++] =
        (struct term){arena_printf(arena, ",%.*s=%s%s", (int)strcspn(key, "!="), key,
                                   sign ? sign + 1 : "", sign ? "," : ""),
                      strchr(requirement, '!') != NULL};
}

static void read_parameter(struct route *route, const char *key, char *value, struct arena *arena)
{
    int64_t number = 0;
    text_to_int(value, &number);
    if (text_equal(key, "watch"))
        route->watches = true;
    else if (text_equal(key, "resourceVersion"))
        route->version = (size_t)number;
    else if (text_equal(key, "continue"))
        route->page = (size_t)number;
    else if (text_equal(key, "timeoutSeconds"))
        route->timeout_ms = number * SECOND_MS;
    for (char *left = text_ends_with(key, "Selector") ? url_decode(value) : NULL;
         !text_empty(left);)
        add_term(route, strsep(&left, ","), arena);
}

/* api/VERSION or apis/GROUP/VERSION, then [/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]] */
static struct route read_path(char *path)
{
    struct route route = {0};
    const char *group = text_equal(strsep(&path, "/"), "apis") ? strsep(&path, "/") : "";
    strsep(&path, "/");
    if (text_starts_with(path, "namespaces/")) {
        strsep(&path, "/");
        route.ns = strsep(&path, "/");
    }
    route.resource = strsep(&path, "/");
    route.name = strsep(&path, "/");
    route.subresource = path;
    if (text_equal(group, UNSERVED_GROUP))
        route.resource = NULL;
    else if (text_equal(group, "batch"))
        route.resource = "jobs.batch"; /* The plain name is Volcano's. */
    return route;
}

struct route route_parse(const char *url, struct arena *arena)
{
    char *query = arena_strdup(arena, url + 1);
    struct route route = read_path(strsep(&query, "?"));
    while (query) {
        char *value = strsep(&query, "&");
        const char *key = strsep(&value, "=");
        read_parameter(&route, key, value, arena);
    }
    if (route.ns && !route.name)
        add_term(&route, arena_printf(arena, "metadata.namespace=%s", route.ns), arena);
    return route;
}

bool route_selects(const struct route *route, const struct version *version)
{
    bool selects = version && version->tags;
    for (const struct term *term = route->terms; selects && term < route->terms + route->term_count;
         term++)
        selects = !strstr(version->tags, term->text) == term->is_negated;
    return selects;
}

/* What a request's URL asks for. */
#pragma once

#include "base/text.h"
#include "simulation/store.h"

#define ROUTE_TERMS_MAX 8

/* A piece of text that an object's tags must hold, or must not. */
struct term {
    const char *text;
    bool is_negated;
};

struct route {
    const char *resource;                /* NULL if it is not served. */
    const char *ns, *name, *subresource; /* Each may be NULL. */
    bool watches;
    size_t version, page;
    int64_t timeout_ms;
    struct term terms[ROUTE_TERMS_MAX];
    size_t term_count;
};

struct route route_parse(const char *url, struct arena *arena);

/* `version` may be NULL. */
bool route_selects(const struct route *route, const struct version *version);

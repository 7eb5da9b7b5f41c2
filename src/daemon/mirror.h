/* Keeps a cache in step with the API server: by watches, and by the answers to our own writes. */
#pragma once

#include "control/cache.h"
#include "kube/watch.h"

struct mirrored_kind {
    enum api_kind kind;
    bool optional; /* Its absence is no reason to wait. */
    bool is_local; /* It is followed in one namespace only. */
};

struct mirror_feed {
    struct mirror *mirror; /* NULL for a kind that is not followed. */
    enum api_kind kind;
    struct watch watch;
};

/* Must not move once it is initialised. */
struct mirror {
    struct cache cache;
    struct map glossaries;
    struct mirror_feed feeds[API_KIND_COUNT];
    bool role_is_known; /* For the watches. */
};

/* `local_ns` must outlive the mirror. */
void mirror_init(struct mirror *mirror, struct platform *platform,
                 const struct mirrored_kind *kinds, size_t count, const char *local_ns,
                 int64_t watch_timeout_s);
void mirror_free(struct mirror *mirror);
int64_t mirror_tick(struct mirror *mirror);

bool mirror_is_loaded(const struct mirror *mirror); /* No list is under way. */
void mirror_relist(struct mirror *mirror);

void mirror_put_answer(struct mirror *mirror, enum api_kind kind, const struct value *object);

/* A namespace's limits on card memory and cores, and what its pods hold. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "model/object.h"
#include "model/pod.h"

#define UNLIMITED INT64_MAX

struct quota_limits {
    const struct family *family;
    int64_t memory_mib, cores; /* Or UNLIMITED. */
    struct link in_books;
};

/* One version of a ResourceQuota. */
struct quota {
    struct object object;
    struct quota_limits *limits;
    size_t limit_count;
};

/* Of one family in one namespace. Exists while that has limits, or a pod that holds such cards. */
struct quota_books {
    char *key, *ns;
    const struct family *family;
    struct list limits;
    size_t pods;
    size_t unmeasured_pods; /* That asked for a percentage, and whose record is unreadable. */
    struct share booked;
    struct share promised; /* The same without tentative pods. */
};

/* The books that the pod is, or would be, charged to; or NULL. `all` holds every one by key. */
const struct quota_books *quota_books_of(const struct map *all, const struct pod *pod);

void quota_add(struct map *all, struct quota *quota);
void quota_remove(struct map *all, struct quota *quota);
void quota_book(struct map *all, const struct pod *pod);
void quota_unbook(struct map *all, const struct pod *pod);

/* The strictest of the namespace's quotas. `books` may be NULL. Slots are never limited. */
struct share quota_limit(const struct quota_books *books);

/* What a new pod may still take; never negative. */
struct share quota_room(const struct quota_books *books);

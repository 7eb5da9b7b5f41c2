/* A namespace's limits on card memory and cores, and what its pods hold. */
#pragma once

#include "base/list.h"
#include "base/map.h"
#include "model/object.h"
#include "model/pod.h"

#define UNLIMITED INT64_MAX

/* One version of a ResourceQuota. */
struct quota {
    struct object object;
    int64_t memory_mib, cores; /* Or UNLIMITED. */
    struct link in_books;
};

/* Exists while the namespace has a quota or a pod that holds cards. */
struct quota_books {
    char *ns;
    struct list quotas;
    size_t pods;
    size_t unmeasured_pods; /* That asked for a percentage, and whose record is unreadable. */
    struct share booked;
};

/* `all` maps namespaces to their books. */
void quota_add(struct map *all, struct quota *quota);
void quota_remove(struct map *all, struct quota *quota);
void quota_book(struct map *all, const struct pod *pod);
void quota_unbook(struct map *all, const struct pod *pod);

/* The strictest of the namespace's quotas. `books` may be NULL. Slots are never limited. */
struct share quota_limit(const struct quota_books *books);

/* What a new pod may still take; never negative. */
struct share quota_room(const struct quota_books *books);

/*
 * The agent's folder on the node, which containers mount parts of.
 *
 *   lib/liballot-limiter-<hash>.so     never changed, as containers have it mapped
 *   ld.so.preload
 *   pods/<uid>/grant.json              the pod as it was when it was first served
 *   pods/<uid>/<container>/            the limiter's files; see limiter/layout.h
 */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "limiter/layout.h"

struct store {
    char *root;
    char *library, *preload; /* Paths; NULL if limits are not enforced. */
};

/* `library` is the limiter to install, or NULL. Close it either way. */
bool store_open(struct store *store, const char *root, const char *library, struct err *err);
void store_close(struct store *store);
bool store_is_writable(const struct store *store, struct err *err);

bool store_put_grant(const struct store *store, const char *uid, const char *text, struct err *err);
char *store_get_grant(const struct store *store,
                      const char *uid); /* The caller frees it; or NULL. */

char *store_container_folder(const struct store *store, const char *uid,
                             const char *container); /* The caller frees it. */
bool store_put_limits(const char *folder, const struct limiter_limits *limits, struct err *err);
bool store_get_limits(const char *folder, struct limiter_limits *limits);

enum sweep_result {
    SWEEP_DONE,
    SWEEP_UNFINISHED, /* It does a bounded amount of work at a time. */
    SWEEP_STUCK,
};

/* Removes the folders of the pods that `is_live` disowns. */
enum sweep_result store_sweep(const struct store *store,
                              bool (*is_live)(void *context, const char *uid), void *context);

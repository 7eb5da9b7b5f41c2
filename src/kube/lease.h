/*
 * Leader election on a Lease.
 *
 * No clocks are compared between machines. A leader may write until two thirds of the duration
 * after it sent its last confirmed renewal. A standby waits the whole duration after it last saw
 * the Lease change, and it watches the Lease, so it takes a released one at once.
 */
#pragma once

#include "kube/watch.h"

/* Its strings must outlive the lease. */
struct lease_options {
    const char *ns, *name, *identity;
    int64_t duration_ms;
    /* Never write. Lead while the holder is a process on the host that `identity` names. */
    bool follows;
};

/* The Lease object as last seen. */
struct sighting {
    bool exists;
    char *holder; /* NULL if nobody. */
    char *version;
    int64_t duration_ms, transitions;
    bool settled;    /* Its last holder let go with no write outstanding. */
    int64_t seen_ms; /* When it last changed. */
};

enum lease_write {
    LEASE_ACQUIRE,
    LEASE_RENEW,
    LEASE_RELEASE,
};

struct lease {
    struct platform *platform;
    struct lease_options options;
    struct watch watch;
    char *field_selector;
    struct sighting sighting;
    bool in_list; /* The present list has shown it. */

    uint64_t term;         /* Counts this process's terms. Read it with lease_is_held(). */
    int64_t held_until_ms; /* 0 when it is not ours. */
    bool came_settled;     /* This term took over a settled Lease. */
    bool leaving, leaving_settled;

    struct http_call *call;
    enum lease_write call_purpose;
    int64_t called_ms, next_call_ms;
};

void lease_init(struct lease *lease, struct platform *platform, const struct lease_options *options,
                int64_t watch_timeout_s);
void lease_free(struct lease *lease);
int64_t lease_tick(struct lease *lease);

bool lease_is_held(const struct lease *lease);

/* Gives the Lease up, if it is ours, and never takes it again. */
void lease_leave(struct lease *lease, bool settled);
bool lease_has_left(const struct lease *lease);

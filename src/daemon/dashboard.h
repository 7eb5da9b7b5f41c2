/* Serves the web page, and what an observer sees, to browsers on this machine. */
#pragma once

#include "daemon/observer.h"
#include "net/http_server.h"

/* Must not move once it is open. */
struct dashboard {
    struct observer *observer; /* Borrowed. */
    struct http_server *server;
    bool is_loaded;
    int64_t opened_unix_ms; /* Tells its snapshots from those of an earlier process. */
};

/* The observer must follow, and the address must be on loopback. Close it either way. */
bool dashboard_open(struct dashboard *dashboard, struct observer *observer, const char *address,
                    struct err *err);
void dashboard_close(struct dashboard *dashboard);

/* Call once the observer has loaded. Only a stop signal ends it. */
void dashboard_run(struct dashboard *dashboard);

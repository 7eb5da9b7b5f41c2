/* What the command line and the environment say to `allot scheduler`, before it is
 * made sense of. */
#pragma once

#include "cli/dialect_flags.h"
#include "cli/role_flags.h"
#include "daemon/serve.h"

#define SCHEDULER_COMMAND "scheduler"

/* Must not move, as the role's part points into it. */
struct scheduler_settings {
    struct role_settings role;
    struct serve_options serve;
    struct dialect_settings dialect;
    const char *usual_name; /* Of the scheduler. */
    const char *conf_path;

    const char *extender_listen;
    bool extender_insecure;
    const char *http_bind, *metrics_address; /* HAMi's. */
    const char *gpushare_port;
    const char *legacy_metrics;
    bool debug;
};

/* HAMi's flags, and Volcano's. Those without help are listed in the docs only. */
struct flags peer_flags(struct scheduler_settings *settings, struct arena *arena);
struct flags volcano_flags(struct scheduler_settings *settings, struct arena *arena);

/* Applies the peers' environment and what their flags imply. */
enum exit_status peer_settings_apply(struct scheduler_settings *settings);

/* Works out the doors from the flags that name addresses. */
enum exit_status plan_doors(struct scheduler_settings *settings, struct arena *arena);

/* The flags that every long-running role takes: the cluster, the Lease, the listeners
 * and the log. */
#pragma once

#include "cli/flags.h"
#include "daemon/process.h"
#include "kube/lease.h"

struct role_settings {
    const char *command; /* For messages. */
    struct process_options *process;
    bool *leader_elect;
    struct lease_options *lease;

    const char *log_level, *log_format;
    int64_t verbosity;
    const char *listen, *webhook_listen;
    struct tls_material tls;
    bool volcano_metrics, volcano_health, prints_version;
    const char *volcano_metrics_address, *volcano_health_address;
    struct buf moot; /* The flags and variables that were given and do nothing. */
};

/* The table lives in the arena. It also fills in the defaults of all but the names. */
struct flags role_flags(struct role_settings *settings, struct arena *arena);

/* Only those of a role that has no Lease and no webhook. */
struct flags role_basic_flags(struct role_settings *settings, struct arena *arena);

/* Those of one that has a Lease, but no webhook. */
struct flags role_elected_flags(struct role_settings *settings, struct arena *arena);

/* Returns false if the program should exit with `*status`. */
bool role_parse(struct role_settings *settings, const struct command *command,
                struct strings arguments, struct arena *arena, enum exit_status *status);

/* Checks what the flags say together, and sets up the log. */
enum exit_status role_apply(struct role_settings *settings);

/* Does nothing for a door with no address. */
void role_add_door(struct role_settings *settings, struct door_options door);
void role_add_usual_doors(struct role_settings *settings,
                          const char *volcano_metrics_address); /* All but --listen. */

enum exit_status role_check_address(const struct role_settings *settings, const char *flag,
                                    const char *address);
void role_log_moot(const struct role_settings *settings);

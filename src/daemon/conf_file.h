/*
 * Follows the file of --scheduler-conf. It is read again each second, which also notices the
 * symbolic link that the kubelet swaps when a ConfigMap changes.
 */
#pragma once

#include "dialect/dialect.h"
#include "dialect/volcano_conf.h"

/* Set the first two fields and zero the rest. */
struct conf_file {
    const char *path;        /* NULL for none. */
    struct dialect *dialect; /* Gets its policies, unless it had some of its own. */

    struct volcano_conf conf; /* The last good one. */
    struct buf moot;          /* What in that has no effect. */
    const char *own_node_policy, *own_card_policy;
    char *text; /* As last read, be it good or not; NULL if it could not be. */
    bool is_bad;
    int64_t next_look_ms;
};

bool conf_file_load(struct conf_file *file, struct err *err); /* The first time. */

/* Returns whether `conf` has been replaced. Call it again by `next_look_ms`. */
bool conf_file_look(struct conf_file *file, int64_t now_ms);

void conf_file_log_moot(const struct conf_file *file);
void conf_file_free(struct conf_file *file);
